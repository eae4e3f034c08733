import type { Engine } from './engine.js';

// Anyone who can write to the namespace can complete a regular activity by hand, with any result. So those activities
// leave their results in the store, under a slot that the chain chose, and the chain reads them with a local activity.

export async function leave<T>({ ledger }: Engine, slot: string, value: T): Promise<void> {
  const record = { type: 'handover', version: 1, value };
  await ledger.put('handovers', slot, record);
}

export async function collect<T>({ ledger }: Engine, slot: string): Promise<T | undefined> {
  return (await ledger.get<{ value: T }>('handovers', slot))?.value;
}
