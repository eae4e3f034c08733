import { limits } from '../base/limits.js';
import { later } from '../base/time.js';
import type { Action, ActionState, Outcome, Try } from './records.js';
import { isUnderWay, sequenceState } from './sequence.js';
import { isOpen, type State } from './state.js';

export const settledState = { ok: 'succeeded', failed: 'failed', not_run: 'not_run' } as const;

/** How a try stands. What the receiver answered outranks what anyone settled. */
export function resultOf({ subject }: Action, { outcome, settlement, lostAt }: Try): Outcome['state'] | 'running' {
  if (outcome && outcome.state !== 'unknown') return outcome.state;
  if (settlement) return settledState[settlement.outcome];
  if (!outcome && !lostAt) return 'running';
  return subject?.read ? 'failed' : 'unknown';
}

/** An action's state follows from its tries first, so one that was sent can never read as denied, stale or waiting. */
export function stateOf(action: Action): ActionState {
  if (action.progress) return sequenceState(action);
  const results = action.tries.map((attempt) => resultOf(action, attempt));
  const sent = (['running', 'succeeded', 'unknown', 'failed'] as const).find((result) => results.includes(result));
  if (sent) return sent;
  if (action.ending) return action.ending.state;
  if (action.block) return 'waiting';
  if (action.due) return 'running';
  return action.holds.length > 0 ? 'waiting' : 'not_run';
}

export function runningTry(action: Action): Try | undefined {
  return action.tries.find((attempt) => resultOf(action, attempt) === 'running');
}

export function unknownTry(action: Action): Try | undefined {
  return action.tries.find((attempt) => resultOf(action, attempt) === 'unknown');
}

/** A caller who was in doubt may say later what happened. No other outcome is ever replaced. */
export function mayReportAgain(before: Outcome, state: Outcome['state']): boolean {
  return before.state === 'unknown' && !before.verified && state !== 'unknown';
}

export function lastTry(action: Action): number {
  return action.tries.at(-1)?.try ?? 0;
}

/** Whether some try reached, or may have reached, the receiver. */
export function wasSent(action: Action): boolean {
  return action.tries.some((attempt) => !['not_run', 'running'].includes(resultOf(action, attempt)));
}

/** Whether something may still be done about it. */
export function isUnresolved(state: State, action: Action): boolean {
  if (action.progress) return isUnderWay(action);
  const now = stateOf(action);
  if (now === 'unknown') return !action.route?.quiet;
  return now === 'waiting' || now === 'running' || (now === 'not_run' && isOpen(state));
}

/** Whether it may run, and only waits for its caller to take it. */
export function awaitsCaller(action: Action | undefined): boolean {
  return action?.block?.kind === 'caller';
}

/** Whether an outcome could still turn up in the store. A settled try is watched for a day. */
export function awaitsLateOutcome(action: Action, now: string): boolean {
  return (
    !action.subject?.read &&
    !action.route?.quiet &&
    action.tries.some(
      ({ lostAt, outcome, settlement }) =>
        lostAt && !outcome && (!settlement || now < later(settlement.at, limits.settledWatchMs)),
    )
  );
}

export function needsPerson(state: State, action: Action): boolean {
  // A sequence that has started leaves that to its steps.
  return !action.progress && isUnresolved(state, action) && stateOf(action) !== 'running' && !awaitsCaller(action);
}

/** Whether it sits out the pause before a try that the engine gives by itself. */
export function isBackingOff({ retryAt }: Action, now: string): boolean {
  return retryAt !== undefined && now < retryAt;
}
