import { runningTry } from './action.js';
import type { Action, Origin } from './records.js';
import type { State } from './state.js';
import type { Subject } from '../tools/subject.js';
import { isRunByCaller } from '../tools/run-by.js';

// Actions run side by side, except that those on one file or git ref take turns.

/** A caller's try holds no lock: nobody could tell that its caller has gone away. */
export function locksOf(subject: Subject | undefined): string[] {
  return subject && !isRunByCaller(subject) ? subject.locks : [];
}

export function heldLocks(state: State): Map<string, Action> {
  const locks = new Map<string, Action>();
  for (const action of state.actions.values()) {
    if (runningTry(action)) for (const lock of locksOf(action.subject)) locks.set(lock, action);
  }
  return locks;
}

/** Release 0.1.0 recorded only the tool's name. */
const isOrdered = ({ ordered, tool }: Origin): boolean => ordered ?? /^(file|git)\./.test(tool);

/**
 * The actions on their way to a try, less those behind an earlier one on the same target. One that waits for a person
 * holds nobody up, and one that is paused holds up only its own actor's later ones.
 */
export function inTurn(state: State): Action[] {
  const taken = new Set<string>();
  const kept = new Set<string>();
  return [...state.actions.values()].filter((action) => {
    const { target, source, actor } = action.origin;
    const running = runningTry(action) !== undefined;
    if (!running && !action.due) return false;
    if (isRunByCaller(action.origin) || !isOrdered(action.origin)) return true;
    const targets = source === undefined ? [target] : [target, source];
    const first = targets.every((one) => !taken.has(one) && !kept.has(`${actor} ${one}`));
    const held = !running && (action.block !== undefined || targets.some((one) => kept.has(`${actor} ${one}`)));
    for (const one of targets) (held ? kept : taken).add(held ? `${actor} ${one}` : one);
    return first || running;
  });
}
