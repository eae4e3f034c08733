import {
  ApplicationFailure,
  CancellationScope,
  defineQuery,
  defineSignal,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { answer, emptyAnswer } from '../../domain/views/answer.js';
import type { Signed } from '../../domain/chain/commands.js';
import { isObject } from '../../domain/base/json.js';
import { partOf, type Part, type PartQuestion } from '../../domain/chain/payloads.js';
import {
  LAST_QUERY,
  LOOK_SIGNAL,
  READ_QUERY,
  type Answer,
  type Checkpoint,
  type Hint,
  type Question,
} from '../../domain/chain/protocol.js';
import { requirementOf } from '../../domain/base/refs.js';
import { Core } from './core.js';
import { Loop } from './loop.js';
import { Mailbox } from './mailbox.js';
import { Replies } from './replies.js';
import { skipPromiseStacks } from '../sdk/stackless.js';
import { ContinueAsNew } from './continue-as-new.js';

/** One requirement, with its tasks and actions. Its input is a `ChainInput`, but anyone can start a workflow. */
export async function chain(input: unknown): Promise<void> {
  skipPromiseStacks();
  const id = requirementOf(workflowInfo().workflowId);
  if (!id || !isObject(input))
    throw ApplicationFailure.nonRetryable('start a chain with: countersign requirement open', 'invalid_input');

  const core = new Core(id);
  const replies = new Replies(core);
  const opening = { name: input.name === 'act' ? 'act' : 'requirement.open', payload: input.open };
  const mailbox = new Mailbox(core, replies, isObject(input.resume) ? undefined : opening);
  const continueAsNew = new ContinueAsNew(core, mailbox);
  const loop = new Loop(core, mailbox, replies, continueAsNew);

  setHandler(defineSignal<[unknown]>(LOOK_SIGNAL), (hint) => loop.hint(readHint(hint)));
  const read = (question: Question): Answer => {
    const { state, sealed, unsealed } = core;
    // A query is not replayed, so it may read the true run id.
    const unnoticedReset = workflowInfo().runId !== core.run;
    const catchingUp = loop.wasReset || state.adopting.length > 0 || mailbox.reapplied > 0;
    if (unnoticedReset || catchingUp || state.epoch === 0) {
      return { ...emptyAnswer(), again: unnoticedReset ? 'reset' : 'loading', trouble: loop.trouble };
    }
    const journal = question.journal ? { sealed, events: unsealed } : undefined;
    return { ...answer(state, question), journal, trouble: loop.trouble };
  };
  const readInParts = ({ offset, ...question }: PartQuestion): Answer | Part =>
    offset === undefined ? read(question) : partOf(read(question), offset, core.load.queryBytes);
  for (const name of [READ_QUERY, LAST_QUERY])
    setHandler(defineQuery<Answer | Part, [PartQuestion]>(name), readInParts);

  // Cancelling the workflow closes the requirement in good order; it must not abort what is under way.
  CancellationScope.current().cancelRequested.catch(() => mailbox.cancel());
  await CancellationScope.nonCancellable(async () => {
    if (isObject(input.resume)) await continueAsNew.inherit(input.resume as unknown as Signed<Checkpoint>);
    await loop.run();
  });
}

function readHint(hint: unknown): Hint {
  if (!isObject(hint)) return {};
  const refs = Array.isArray(hint.refs) ? hint.refs.filter((ref) => typeof ref === 'string') : undefined;
  return { refs, survey: hint.survey === true, seats: hint.seats === true };
}
