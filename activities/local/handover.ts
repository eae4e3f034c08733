import { isObject } from '../../domain/base/json.js';
import type { Engine, Frame } from '../engine.js';

// Anyone who can write to the namespace can complete a regular activity by hand, with any result. So those activities
// leave their results in the store, under a slot that the chain chose, and the chain reads them with a local activity.

export async function leave<T>({ ledger }: Engine, slot: string, value: T): Promise<void> {
  const record = { type: 'handover', version: 1, value };
  await ledger.put('handovers', slot, record);
}

export async function collect<T>({ ledger }: Engine, slot: string): Promise<T | undefined> {
  return (await ledger.get<{ value: T }>('handovers', slot))?.value;
}

/** Stands for an activity's input that was too large to travel through Temporal. */
export interface Stowed {
  stowed: string;
}

export function stow({ ledger }: Engine, _: Frame, { inputs }: { inputs: unknown[] }): Promise<Stowed[]> {
  return Promise.all(
    inputs.map(async (input) => ({ stowed: await ledger.content.putBytes(Buffer.from(JSON.stringify(input))) })),
  );
}

export async function unstow<I>({ ledger }: Engine, input: I): Promise<I> {
  return isObject(input) && typeof input.stowed === 'string' ? ledger.content.get<I>(input.stowed) : input;
}
