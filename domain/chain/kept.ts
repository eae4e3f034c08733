import { limits } from '../base/limits.js';
import { later } from '../base/time.js';
import { awaitsLateOutcome, stateOf } from './action.js';
import { owesNotice } from './notices.js';
import type { Action } from './records.js';
import { progressOf } from './sequence.js';
import type { State } from './state.js';

/** Whether its chain still holds a finished action, since its outcome may yet change. */
export function isKept(action: Action, now: string): boolean {
  if (owesNotice(action)) return true;
  const doubted = action.route?.quiet && action.tries.some(({ outcome }) => !outcome || outcome.state === 'unknown');
  return doubted ? now < later(action.updatedAt, limits.settledWatchMs) : awaitsLateOutcome(action, now);
}

/** After a reset a chain can adopt a step's try before its sequence has come that far again. Gives that sequence. */
export function sequenceBehind(state: State, { origin: { step }, tries }: Action): Action | undefined {
  const sequence = step && tries.some(({ dispatch }) => dispatch) ? state.actions.get(step.of) : undefined;
  return sequence?.origin.outline && !progressOf(sequence, step?.name ?? '') ? sequence : undefined;
}

/**
 * Whether a step's sequence has yet to note what became of it, so that the chain must still hold the step. A sequence
 * that a reset made the chain forget may be asked for again.
 */
export function isUnnoted(state: State, action: Action, now: string): boolean {
  const { step } = action.origin;
  if (!step) return false;
  const sequence = state.actions.get(step.of);
  if (!sequence) return now < later(action.updatedAt, limits.settledWatchMs);
  const noted = progressOf(sequence, step.name);
  return noted ? noted.state !== stateOf(action) : sequenceBehind(state, action) !== undefined;
}

/** Whether a seal takes a finished action out of its chain. The verifier must let go of the same ones. */
export function leavesAtSeal(state: State, action: Action, now: string): boolean {
  return !isKept(action, now) && !isUnnoted(state, action, now);
}
