import { limits } from '../base/limits.js';
import { later } from '../base/time.js';
import { awaitsLateOutcome, stateOf } from './action.js';
import { owesNotice } from './notices.js';
import type { Action } from './records.js';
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
  return sequence?.origin.outline && !sequence.progress?.some((one) => one.step === step?.name) ? sequence : undefined;
}

/** Whether a step's sequence has yet to note what became of it, so that the chain must still hold the step. */
export function isUnnoted(state: State, action: Action): boolean {
  const { step } = action.origin;
  const noted = step && state.actions.get(step.of)?.progress?.find((one) => one.step === step.name);
  return noted ? noted.state !== stateOf(action) : sequenceBehind(state, action) !== undefined;
}
