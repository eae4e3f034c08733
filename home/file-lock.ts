import { mkdirSync, rmSync, statSync } from 'node:fs';
import { codeOf } from '../domain/base/fault.js';

const PAUSE_MS = 5;
/** A change takes milliseconds, so a lock this old was left by a process that died. */
const ABANDONED_MS = 10_000;

/** Runs a short read-and-rewrite of a file in turn with other processes. One that is paused for long loses the lock. */
export function exclusively<T>(path: string, change: () => T): T {
  const lock = `${path}.lock`;
  const release = (): void => rmSync(lock, { recursive: true, force: true });
  while (!take(lock)) {
    const takenAt = statSync(lock, { throwIfNoEntry: false })?.mtimeMs;
    if (takenAt !== undefined && Math.abs(Date.now() - takenAt) > ABANDONED_MS) release();
    else Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, PAUSE_MS);
  }
  try {
    return change();
  } finally {
    release();
  }
}

function take(lock: string): boolean {
  try {
    mkdirSync(lock);
    return true;
  } catch (error) {
    if (codeOf(error) === 'EEXIST') return false;
    throw error;
  }
}
