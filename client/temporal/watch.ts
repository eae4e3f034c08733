import { setTimeout as sleep } from 'node:timers/promises';
import { durationMs } from '../../domain/base/duration.js';
import { CountersignError } from '../../domain/base/fault.js';
import type { Question } from '../../domain/chain/protocol.js';
import type { Reading } from './chains.js';
import type { Session } from './backend.js';

/** Most waits are over within these pauses, before a long poll would have caught up with the history. */
const FIRST_PAUSES_MS = [5, 10, 20, 30, 30, 40, 40, 40, 50, 50, 75, 100, 150, 200];
const LEAST_PAUSE_MS = 40;
/** Each question takes time from the worker that is running a batch, so the first waits until that may be over. */
const PAUSE_FOR_EACH_ACTION_MS = { first: 0.75, later: 0.2 };
/** The history is only a wake-up, so a missed one costs this long at most. */
const LONGEST_PAUSE_MS = 5000;

export function deadlineOf(wait: string): number {
  return Date.now() + (durationMs(wait) ?? 0);
}

/**
 * Reads a chain again and again, until the value is `done` or the deadline has passed, and returns the last one. An
 * outage on the way is sat out: the caller already has a true answer, only an old one.
 */
export async function watch<T>(
  { backend, signal }: Session,
  requirement: string,
  {
    first,
    read,
    done,
    deadline,
    actions = 0,
  }: {
    first: T;
    read: (withinMs: number) => Promise<T>;
    done: (value: T) => boolean;
    deadline: number;
    actions?: number;
  },
): Promise<T> {
  let value = first;
  let mark = -1;
  for (let round = 0; !done(value) && Date.now() < deadline && !signal?.aborted; round++) {
    const { followers } = await backend.chains();
    const batchMs = actions * PAUSE_FOR_EACH_ACTION_MS[round === 0 ? 'first' : 'later'];
    const pauseMs = Math.max(FIRST_PAUSES_MS[round] ?? LEAST_PAUSE_MS, batchMs);
    await sleep(Math.min(pauseMs, deadline - Date.now()));
    if (round >= FIRST_PAUSES_MS.length) {
      const pause = new AbortController();
      const end = (): void => pause.abort();
      const timer = setTimeout(end, Math.min(LONGEST_PAUSE_MS, deadline - Date.now()));
      signal?.addEventListener('abort', end);
      await followers.changed(requirement, mark, pause.signal);
      signal?.removeEventListener('abort', end);
      clearTimeout(timer);
    }
    mark = followers.mark(requirement);
    try {
      value = await read(Math.max(deadline - Date.now(), 0) + 1000);
    } catch (error) {
      if (!(error instanceof CountersignError) || error.code !== 'unavailable') throw error;
    }
  }
  return value;
}

/** Asks a chain about a command that was sent as a signal, until it has a verdict or says why it has none. */
export function watchVerdict(
  session: Session,
  requirement: string,
  question: Question,
  withinMs: number,
): Promise<Reading | undefined> {
  return watch<Reading | undefined>(session, requirement, {
    first: undefined,
    read: async (leftMs) => (await session.backend.chains()).read(requirement, question, leftMs),
    done: (reading) => (reading?.verdict ?? reading?.trouble) !== undefined,
    deadline: Date.now() + withinMs,
  });
}
