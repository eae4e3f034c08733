import type { JsonObject } from '../domain/base/json.js';
import { parseRef } from '../domain/base/refs.js';
import type { Ledger } from './ledger.js';

/** With no `note`, it is a fence. */
interface Intent {
  type: 'commit';
  version: 1;
  note?: JsonObject;
}

interface TryName {
  ref: string;
  try: number;
}

const placeOf = ({ ref, try: number }: TryName) =>
  [`commits/${parseRef(ref).requirement}`, `${ref}#${number}`] as const;

/**
 * For a receiver with transactions. The sender of a try and whoever later asks about it race for one record, so either
 * the asker learns which transaction it was, or the sender learns that it must not commit.
 */
export class Commits {
  constructor(private readonly ledger: Ledger) {}

  /** Leaves what will identify the transaction. Commit only if this gives `true`. */
  announce(name: TryName, note: JsonObject): Promise<boolean> {
    const intent: Intent = { type: 'commit', version: 1, note };
    return this.ledger.put(...placeOf(name), intent);
  }

  /** The sender's note. If there is none, the try has not committed, and now never will. */
  async noteOrFence(name: TryName): Promise<JsonObject | undefined> {
    const fence: Intent = { type: 'commit', version: 1 };
    if (await this.ledger.put(...placeOf(name), fence)) return undefined;
    const intent = await this.ledger.get<Intent>(...placeOf(name));
    if (!intent) throw new Error('the store has lost the record of the commit');
    return intent.note;
  }
}
