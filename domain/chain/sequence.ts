// Where a sequence stands, and what it does next, from what its steps have come to.

import type { Action, ActionState, Progress } from './records.js';

export const undoName = (id: string): string => `${id}.undo`;

/** A sequence begins a step, awaits one, or has ended. */
export type Move = { begin: string } | { awaits: Progress } | { end: ActionState };

const UNRESOLVED: ActionState[] = ['running', 'waiting', 'unknown', 'not_run'];

export function progressOf({ progress = [] }: Action, name: string): Progress | undefined {
  return progress.find(({ step }) => step === name);
}

const hasSucceeded = (action: Action, name: string): boolean => progressOf(action, name)?.state === 'succeeded';

/** The steps that changed something, and have not been undone. */
export function standingSteps(action: Action): string[] {
  return (action.origin.outline?.steps ?? [])
    .map(({ id }) => id)
    .filter((id) => hasSucceeded(action, id) && !progressOf(action, id)?.read && !hasSucceeded(action, undoName(id)));
}

export function moveOf(action: Action): Move {
  const { progress = [], ending } = action;
  const { steps = [], onFailure } = action.origin.outline ?? {};
  const awaits = progress.find(({ state }) => UNRESOLVED.includes(state));
  if (awaits) return { awaits };
  const next = steps.find(({ id }) => !hasSucceeded(action, id))?.id;
  if (next === undefined) return { end: 'succeeded' };
  if (ending)
    return { end: progress.some(({ state }) => ['succeeded', 'failed'].includes(state)) ? 'halted' : ending.state };
  if (!progressOf(action, next)) return { begin: next };
  if (onFailure !== 'undo') return { end: 'halted' };
  const undo = steps.findLast(
    ({ id, undo }) => undo && hasSucceeded(action, id) && !hasSucceeded(action, undoName(id)),
  );
  if (undo && !progressOf(action, undoName(undo.id))) return { begin: undoName(undo.id) };
  return { end: standingSteps(action).length > 0 || undo ? 'halted' : 'undone' };
}

/** The state of a sequence that has started. */
export function sequenceState(action: Action): ActionState {
  const move = moveOf(action);
  if ('end' in move) return move.end;
  if ('begin' in move) return 'running';
  return move.awaits.state === 'running' || move.awaits.state === 'waiting' ? move.awaits.state : 'halted';
}

export const isUnderWay = (action: Action): boolean => action.progress !== undefined && !('end' in moveOf(action));
