// What a running try has said of its progress, on its way from a worker to whoever waits for it.
import { parseRef } from '../domain/base/refs.js';
import type { Ledger } from './ledger.js';

export interface ProgressNote {
  progress: number;
  total?: number;
  message?: string;
}

/** Each is kept for good, so after the first few there is one a second, up to a bound. */
const [UNTHROTTLED, EVERY_MS, MOST] = [5, 1000, 100];

const placeOf = (ref: string, number: number, n: number): [string, string] => [
  `progress/${parseRef(ref).requirement}`,
  `${ref}#${number}#${n}`,
];

export function progressWriter(
  ledger: Ledger,
  ref: string,
  number: number,
): { note: (note: ProgressNote) => void; written: () => Promise<unknown> } {
  let [count, lastAt] = [0, 0];
  let writing: Promise<unknown> = Promise.resolve();
  return {
    note(note) {
      if (count >= MOST || (count >= UNTHROTTLED && Date.now() < lastAt + EVERY_MS)) return;
      lastAt = Date.now();
      const [place, record] = [placeOf(ref, number, ++count), { type: 'progress', version: 1, note }];
      writing = writing.then(() => ledger.put(...place, record)).catch(() => undefined);
    },
    written: () => writing,
  };
}

/** Each call gives the notes that are new since the one before. */
export function progressReader(ledger: Ledger, ref: string, number: number): () => AsyncIterable<ProgressNote> {
  let count = 0;
  return async function* () {
    for (let next; (next = await ledger.get<{ note: ProgressNote }>(...placeOf(ref, number, count + 1))); count++)
      yield next.note;
  };
}
