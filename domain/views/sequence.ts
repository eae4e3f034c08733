// What users are told of a sequence that has started.

import type { Action } from '../chain/records.js';
import { moveOf, progressOf, sequenceState, standingSteps, undoName } from '../chain/sequence.js';

export function sequenceReason(action: Action): string | undefined {
  const move = moveOf(action);
  if (['succeeded', 'running'].includes(sequenceState(action))) return undefined;
  const troubles = (action.progress ?? [])
    .filter(({ state }) => state !== 'succeeded')
    .map(({ step, state, reason }) => `step ${step} is ${state}${reason ? ` (${reason})` : ''}`);
  const standing = standingSteps(action);
  const undone = (action.origin.outline?.steps ?? []).filter(
    ({ id }) => progressOf(action, undoName(id))?.state === 'succeeded',
  );
  return [
    action.ending && `it was stopped: ${action.ending.reason}`,
    ...troubles,
    undone.length > 0 && `undone: ${undone.map(({ id }) => id).join(', ')}`,
    standing.length > 0 ? `what stands: ${standing.join(', ')}` : 'end' in move && 'nothing stands',
  ]
    .filter(Boolean)
    .join('; ');
}

export function sequenceNext(action: Action): string | undefined {
  const [{ ref, outline }, move] = [action.origin, moveOf(action)];
  if (sequenceState(action) === 'running') return `wait for it with: countersign show ${ref} --wait 30s`;
  if ('awaits' in move)
    return `it goes on by itself once its step is resolved; see: countersign show ${ref}.${move.awaits.step}`;
  const reversible = outline?.steps.some(({ id, undo }) => undo && standingSteps(action).includes(id));
  return sequenceState(action) === 'halted' && reversible
    ? `to reverse what stands: countersign undo ${ref}`
    : undefined;
}
