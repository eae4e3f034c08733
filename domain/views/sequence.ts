// What users are told of a sequence that has started.

import { canonical } from '../base/hash.js';
import { limits } from '../base/limits.js';
import { clip } from '../base/text.js';
import { stateOf } from '../chain/action.js';
import type { Action } from '../chain/records.js';
import { isUnderWay, moveOf, progressOf, sequenceState, standingSteps, undoName } from '../chain/sequence.js';
import type { Step } from '../sequence/steps.js';
import type { ActionView } from './views.js';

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

/** A step that has not been asked for, in the form of an action. */
export function unbegunStep(sequence: Action, { name, tool, target, args }: Step): ActionView {
  const { origin, findings, holds } = sequence;
  const isToCome = ['waiting', 'running'].includes(stateOf(sequence)) || isUnderWay(sequence);
  return {
    ...{
      kind: 'action',
      ref: `${origin.ref}.${name}`,
      state: isToCome ? 'waiting' : 'cancelled',
      try: 0,
      digest: null,
    },
    findings: findings.filter(({ step }) => step === name),
    holds: holds.filter(({ step }) => step === name),
    reason: isToCome ? 'its turn has not come' : 'its sequence ended before its turn',
    ...{ actor: origin.actor, tool, target, preview: clip(canonical(args), limits.previewChars), sequence: origin.ref },
    ...{ requestedAt: origin.at, updatedAt: sequence.updatedAt, expiresAt: null, result: null, next: null },
    ...{ approvedBy: [], changed: [], contradiction: false, tries: [] },
  };
}
