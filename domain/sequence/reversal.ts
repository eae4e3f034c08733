// What reverses an action.

import { CountersignError } from '../base/fault.js';
import { isObject, type JsonObject } from '../base/json.js';
import type { Action } from '../chain/records.js';
import { isUnderWay, standingSteps, undoName } from '../chain/sequence.js';
import type { RawRequest } from '../tools/request.js';
import { isRunByCaller } from '../tools/run-by.js';
import { descriptorOf } from '../tools/tools.js';
import type { ActionView } from '../views/views.js';
import { sequenceRequest, type Sequence } from './document.js';
import { requestOfStep, stepNamed } from './steps.js';

function refuse(ref: string, why: string, help = 'Ask for the opposite effect yourself, if there is one.'): never {
  throw new CountersignError('wrong_state', `nothing can reverse ${ref}: ${why}`, help);
}

/** The request that reverses one that succeeded with this result. Several requests become a sequence. */
export function reversalOf({ ref, state, result, subject }: ActionView, request: RawRequest): RawRequest {
  if (state !== 'succeeded') refuse(ref, `it is ${state}`, `See: countersign show ${ref}`);
  const reverse = descriptorOf(request.tool)?.reversal;
  if (!reverse) refuse(ref, `${request.tool} has no opposite that the engine knows`);
  if (isRunByCaller(subject) || !isObject(result)) refuse(ref, 'the engine did not see what it replaced');
  const requests = reverse.of({ targets: subject?.targets ?? [], result });
  if (typeof requests === 'string') refuse(ref, requests);
  const steps = requests.map((one, index) => ({ id: `part${index + 1}`, ...one, args: { ...one.args, undo: ref } }));
  const [only, second] = steps;
  return only && !second
    ? { tool: only.tool, target: only.target, args: only.args }
    : sequenceRequest({ steps, undo: ref });
}

/** The undo steps of all that still stands of a finished sequence, last first, with their holes filled. */
export function reversalOfSequence(action: Action, document: Sequence, results: JsonObject): RawRequest {
  const { ref } = action.origin;
  if (isUnderWay(action)) refuse(ref, 'it has not finished', `Wait for it, or run: countersign cancel ${ref}`);
  const standing = standingSteps(action).reverse();
  if (standing.length === 0) refuse(ref, 'nothing of it stands', `See: countersign show ${ref}`);
  const steps = standing.flatMap((id) =>
    stepNamed(document, undoName(id)) ? { id, ...requestOfStep(document, undoName(id), results) } : [],
  );
  if (steps.length === 0) refuse(ref, `${standing.join(', ')} has no undo step`);
  return sequenceRequest({ steps, undo: ref });
}
