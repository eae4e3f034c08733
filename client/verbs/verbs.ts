import { z } from 'zod';
import { GrantTerms, Reported, SettledAs, signed } from '../../domain/chain/commands.js';
import { FaultRecord } from '../../domain/chain/events.js';
import { Explanation } from '../../domain/views/explain.js';
import { limits } from '../../domain/base/limits.js';
import { Count, Id, JsonMap, JsonValue, listOf, Ref, TaskRef, Text, Time } from '../../domain/base/names.js';
import { Glob } from '../../domain/policy/policy.js';
import { ActionState } from '../../domain/chain/records.js';
import { ActionView, Delivered, GrantView, RequirementView, SubjectView, TaskView } from '../../domain/views/views.js';
import { criteria, parent, PlannedTask, Request, Terms, wait, waiting, When } from './inputs.js';

/**
 * One thing that can be asked of Countersign. In `path`, `{id}` is the input of that name, and `{task}` and `{ref}`
 * take two and three segments. The rest of the input is the query of a GET, or else the JSON body.
 */
interface Verb<I extends z.ZodType, O extends z.ZodType> {
  method: 'GET' | 'POST';
  path: string;
  summary: string;
  input: I;
  output: O;
}

function verb<S extends z.ZodRawShape, O extends z.ZodType>(
  route: string,
  summary: string,
  input: S,
  output: O,
): Verb<z.ZodObject<S, z.core.$strict>, O> {
  const [method, path = ''] = route.split(' ');
  return {
    method: method === 'GET' ? 'GET' : 'POST',
    path: `/v1${path}`,
    summary,
    input: z.strictObject(input),
    output,
  };
}

const Refusal = z.object({ kind: z.literal('refusal'), ref: z.string(), error: FaultRecord });
/** One member of a batch that was refused. */
export type Refusal = z.infer<typeof Refusal> & { state?: undefined };

const Decided = z.union([ActionView, Delivered]) as z.ZodType<ActionView | Delivered>;
const Batch = z.array(z.union([ActionView, Refusal])) as z.ZodType<(ActionView | Refusal)[]>;
const DecidedBatch = z.array(z.union([ActionView, Delivered, Refusal])) as z.ZodType<
  (ActionView | Delivered | Refusal)[]
>;
const Listed = z.object({
  id: z.string(),
  goal: z.string(),
  state: z.string(),
  needs: z.array(z.string()),
  startedAt: Time,
});
const Taken = z.object({
  action: ActionView,
  receipt: z.string().nullable().describe('A compact JWS, if the try is yours to perform.'),
});
const Paused = z.object({ all: z.boolean(), principals: z.array(z.string()) });

const task = TaskRef;
const ref = Ref;
const reason = Text.optional();
const limit = Count.optional().describe('At most this many.');
const approval = {
  ref,
  digest: z.string().min(1).max(limits.idChars).describe('The digest of the subject that you read.'),
};
const report = Count.optional().describe('The number of the report that you read. Default: the latest.');
const many = <S extends z.ZodType>(item: S) => z.array(item).min(1).max(limits.unfinishedActions);

/** Every verb, once: the client, the command line, HTTP and MCP are all made from this table. */
export const verbs = {
  /** Opens a requirement, with a whole plan of tasks or none of it. Opening the same one again is harmless. */
  openRequirement: verb(
    'POST /requirements',
    'Open a requirement.',
    { id: Id, goal: Text, tasks: z.array(PlannedTask).max(limits.tasks).optional() },
    RequirementView,
  ),
  /** Cancels all that is not yet sent. What is running or unknown is still seen through. */
  closeRequirement: verb('POST /requirements/{id}/close', 'Close a requirement.', { id: Id, reason }, RequirementView),
  /** A requirement with its tasks, their unresolved actions and its grants. */
  showRequirement: verb('GET /requirements/{id}', 'Show a requirement and its tasks.', { id: Id }, RequirementView),
  /** Newest first. The list can lag a moment behind the chains. */
  listRequirements: verb('GET /requirements', 'List requirements.', { limit }, z.array(Listed)),

  /** Adds a task, which you then own. An assignee may add a subtask of their own task. */
  addTask: verb('POST /tasks', 'Add a task or a subtask.', { task, ...Terms.shape, parent }, TaskView),
  /** Changes the terms given and raises the revision, which makes the task's waiting actions stale. */
  reviseTask: verb(
    'POST /tasks/{task}/revise',
    "Change a task's terms or assignee.",
    { task, ...Terms.partial().shape },
    TaskView,
  ),
  /** Cancels a task, its subtasks and all their unsent actions. */
  cancelTask: verb('POST /tasks/{task}/cancel', 'Cancel a task and its subtasks.', { task, reason }, TaskView),
  /** A task with its report, question and unresolved actions. */
  showTask: verb('GET /tasks/{task}', 'Show a task and its report.', { task }, TaskView),
  /** Your tasks that can be worked on now, across requirements. With `wait`, waits for the first. */
  readyTasks: verb('GET /tasks', 'List your ready tasks, or wait for one.', { wait: wait('0') }, z.array(TaskView)),
  /** Takes a slot in a pool, or renews its lease; see `seat` in the answer. It authorizes no action. */
  startTask: verb(
    'POST /tasks/{task}/start',
    'Take a slot in a pool, or renew it.',
    { task, pool: Id, wait: wait('30s') },
    TaskView,
  ),
  /** Reports the work for review. The task takes no more actions unless it is sent back. */
  reportTask: verb(
    'POST /tasks/{task}/report',
    'Report your work, citing its actions.',
    { task, summary: Text, cite: listOf(Ref).default([]), criteria },
    TaskView,
  ),
  /** Accepts a report. Name it in `report`, or you accept whichever is the latest. */
  acceptTask: verb('POST /tasks/{task}/accept', 'Accept a report.', { task, report }, TaskView),
  /** Sends reported work back, and raises the revision. */
  reworkTask: verb('POST /tasks/{task}/rework', 'Send reported work back.', { task, report, reason: Text }, TaskView),
  /** Asks the task's owner. Asking an open question again goes back to waiting. In the answer, `question` is yours. */
  askOwner: verb(
    'POST /tasks/{task}/ask',
    "Ask the task's owner a question.",
    { task, question: Text, wait: wait('0') },
    TaskView,
  ),
  /** Answers an open question. `question` is its number, which is needed when several are open. */
  answerQuestion: verb(
    'POST /tasks/{task}/answer',
    "Answer an assignee's question.",
    { task, answer: Text, question: Count.optional() },
    TaskView,
  ),

  /**
   * Asks for one side effect, and waits up to `wait` (30 s) or until a person is needed. A denial is an answer, not an
   * error. Give a `key` that you can give again: after a crash, the same key joins the action and sends nothing twice.
   */
  act: verb('POST /actions', 'Ask for a side effect.', { ...Request.shape, ...waiting('30s') }, ActionView),
  /** Like `act` for many at once. The answers are in the order of the requests, and one refusal stops no other. */
  actAll: verb(
    'POST /batches/actions',
    'Ask for many side effects.',
    { actions: many(Request), ...waiting('30s') },
    Batch,
  ),
  /** An action as it stands. It does not wait unless `wait` is given. */
  show: verb('GET /actions/{ref}', 'Show an action.', { ref, ...waiting('0') }, ActionView),
  /** An action with its whole arguments and diff, read from the store and checked against its digest. */
  inspect: verb('GET /actions/{ref}/subject', 'Show all that an approver should read.', { ref }, SubjectView),
  /** An action's story: each fact in a row of its own, with who supplied it and whether it was verified. */
  explain: verb('GET /actions/{ref}/explanation', "Tell an action's story.", { ref }, Explanation),
  /** Newest first, across the requirements that Temporal lists, or of one that it may have deleted. */
  listActions: verb(
    'GET /actions',
    'List actions across requirements.',
    {
      requirement: Id.optional(),
      actor: Id.optional(),
      state: ActionState.optional(),
      tool: Glob.optional(),
      since: When.optional().describe('Requested since this long ago (2h), or since a time with its zone.'),
      until: When.optional().describe('Requested before this long ago, or before a time with its zone.'),
      limit,
    },
    z.array(
      ActionView.pick({
        ...({ ref: true, state: true, try: true, actor: true, tool: true, target: true, preview: true } as const),
        ...({ approvedBy: true, reason: true, requestedAt: true, updatedAt: true } as const),
      }),
    ),
  ),
  /** All that needs a person, across requirements. It can lag a moment behind the chains. */
  inbox: verb('GET /inbox', 'List all that needs a person.', { limit }, z.array(z.union([ActionView, TaskView]))),
  /** Ends an action that was not sent. Throws `wrong_state` if it comes too late. */
  cancel: verb('POST /actions/{ref}/cancel', 'Cancel an action that was not sent.', { ref, reason }, ActionView),
  /** Tells approvers that you no longer wait for an action. It stays, and may still run; asking again takes this back. */
  abandon: verb(
    'POST /actions/{ref}/abandon',
    'Say that you stopped waiting for an action.',
    { ref, reason },
    ActionView,
  ),
  /** Has the engine look at the receiver of an unknown try again. It sends nothing. */
  observe: verb(
    'POST /actions/{ref}/observe',
    'Look at the receiver of an unknown try.',
    { ref, wait: wait('30s') },
    ActionView,
  ),

  /**
   * Like `act`, for an effect that you perform yourself. Perform it only if `receipt` is set, which happens once for
   * each try, and then call `finish`. The engine cannot check what you really do; `guard` wraps both calls.
   */
  take: verb('POST /takes', 'Ask to perform a side effect yourself.', { ...Request.shape, ...waiting('30s') }, Taken),
  /**
   * Reports on a try that you took. It is recorded as your word. With no report in time, the try is `unknown`; after
   * `unknown` you may report once more. `not_run` says that you did nothing, and cancels the action.
   */
  finish: verb(
    'POST /actions/{ref}/finish',
    'Report on a try that you performed.',
    { ref, try: Count, outcome: Reported, reason, result: JsonValue.optional() },
    ActionView,
  ),

  /** Approves one digest. With no worker running the answer is `delivered`, and it is applied when one returns. */
  approve: verb('POST /actions/{ref}/approve', 'Approve what you read.', { ...approval, ...waiting('2s') }, Decided),
  /** Like `approve` for many at once; each keeps its own receipt and outcome. */
  approveAll: verb(
    'POST /batches/approvals',
    'Approve many actions.',
    { approvals: many(z.strictObject(approval)), ...waiting('2s') },
    DecidedBatch,
  ),
  /** Refuses a waiting action, or withdraws an approval. Throws `wrong_state` if it comes too late. */
  reject: verb('POST /actions/{ref}/reject', 'Refuse an action.', { ref, reason: Text }, Decided),
  /** Records what became of an unknown try. It runs nothing; `not_run` opens the way to a retry, so be sure. */
  settle: verb(
    'POST /actions/{ref}/settle',
    'Record what became of an unknown try.',
    { ref, try: Count, outcome: SettledAs, note: Text, observed: JsonValue.optional() },
    Decided,
  ),
  /** Releases the next try of a `not_run` action, after a full recheck. `try` is the new try's number. */
  retry: verb(
    'POST /actions/{ref}/retry',
    'Release the next try of a not_run action.',
    { ref, try: Count, ...waiting('2s') },
    Decided,
  ),
  /** Passes on an approve, reject, settle, retry or grant command that was signed elsewhere. */
  submit: verb(
    'POST /commands',
    'Pass on a command that a manager signed.',
    { command: signed(JsonMap), ...waiting('2s') },
    z.union([DecidedBatch, GrantView]),
  ),

  /** Answers holds ahead of time, within bounds. It never overrides a denial or a possible duplicate. */
  giveGrant: verb(
    'POST /grants',
    'Give a standing grant.',
    { ...GrantTerms.shape, id: Id.optional(), task, until: When },
    GrantView,
  ),
  /** Ends a grant. Tries that it has released, and that are not yet claimed, wait again. */
  revokeGrant: verb(
    'POST /requirements/{id}/grants/revoke',
    'Revoke a standing grant.',
    { id: Id, grant: Id },
    GrantView,
  ),
  /** A requirement's grants, the ended ones too. */
  listGrants: verb('GET /requirements/{id}/grants', "List a requirement's grants.", { id: Id }, z.array(GrantView)),

  /** Holds every new try, or one principal's. Nothing is denied, and running tries go on. */
  pause: verb('POST /pause', 'Hold new tries.', { principal: Id.optional() }, Paused),
  /** Lifts every pause, or one principal's, or with `general` only the pause of everyone. */
  resume: verb(
    'POST /resume',
    'Let held tries run.',
    { principal: Id.optional(), general: z.boolean().optional() },
    Paused.extend({ lifted: Paused.describe('The pauses that this call lifted.') }),
  ),
};

export type VerbName = keyof typeof verbs;
/** What a verb takes. */
export type Input<V extends VerbName> = z.input<(typeof verbs)[V]['input']>;
/** What a verb answers. */
export type Output<V extends VerbName> = z.output<(typeof verbs)[V]['output']>;
/** A verb's input once it is checked and its defaults are filled in. */
export type Checked<V extends VerbName> = z.output<(typeof verbs)[V]['input']>;
