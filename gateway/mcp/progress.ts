import { setTimeout as sleep } from 'node:timers/promises';
import { ActionView } from '../../domain/views/views.js';
import { Ledger } from '../../store/ledger.js';
import { type ProgressNote, progressReader } from '../../store/progress.js';

const POLL_MS = 100;

/** Passes on what a try says of its progress, until `ending` has settled. */
export async function withProgress<T>(
  ledger: Ledger,
  { ref, try: number }: ActionView,
  tell: (note: ProgressNote) => unknown,
  ending: Promise<T>,
): Promise<T> {
  const fresh = progressReader(ledger, ref, Math.max(number, 1));
  const ended = Promise.allSettled([ending]).then(() => true);
  for (let isLast = false; !isLast;) {
    isLast = await Promise.race([ended, sleep(POLL_MS, false)]);
    try {
      for await (const note of fresh()) await tell(note);
    } catch {
      // The call's answer matters more than word of its progress.
      break;
    }
  }
  return ending;
}
