import { stateOf } from '../../domain/chain/action.js';
import type { Intent, TaskSpec } from '../../domain/chain/commands.js';
import { citationOf } from '../../domain/chain/decide/review.js';
import { CountersignError } from '../../domain/base/fault.js';
import { limits } from '../../domain/base/limits.js';
import { openQuestions, questionsOf } from '../../domain/chain/questions.js';
import { parseRef } from '../../domain/base/refs.js';
import { requirementView, taskView, type RequirementView, type TaskView } from '../../domain/views/views.js';
import { grantViews } from './grants.js';
import { timeOf } from './inputs.js';
import { readActions } from '../temporal/reading.js';
import { endedFault, noRequirement, send, sendSigned, signIn, type Session } from '../temporal/session.js';
import type { Checked } from './verbs.js';
import { deadlineOf, watch } from '../temporal/watch.js';

// Requirements and tasks.

type Given = Omit<Checked<'reviseTask'>, 'task'> & { parent?: string };

/** Terms as a command carries them: siblings by their bare id, and the deadline as an instant. */
function termsOf<T extends Given>(requirement: string, given: T): T {
  const bare = (task: string): string => {
    if (!task.includes('/')) return task;
    if (parseRef(task).requirement === requirement) return parseRef(task).task;
    throw new CountersignError(
      'invalid_input',
      `${task} is not a task of ${requirement}`,
      'Tasks depend on each other within one requirement.',
    );
  };
  const { after, preferAfter, parent, deadline } = given;
  return {
    ...given,
    after: after?.map(bare),
    preferAfter: preferAfter?.map(bare),
    parent: parent && bare(parent),
    deadline: deadline && timeOf(deadline),
  };
}

function specOf(requirement: string, given: NonNullable<Checked<'openRequirement'>['tasks']>[number]): TaskSpec {
  const { criteria = [], after = [], preferAfter = [], ...terms } = termsOf(requirement, given);
  return { ...terms, criteria, after, preferAfter };
}

export async function showRequirement(
  { backend }: Session,
  { id }: Checked<'showRequirement'>,
): Promise<RequirementView> {
  const reading = await (await backend.chains()).read(id, { tasks: 'all', actions: 'unresolved' });
  if (!reading?.requirement) throw noRequirement(id);
  const view = requirementView(reading.requirement, reading, await grantViews(backend, reading.requirement));
  return reading.ended ? { ...view, state: 'closed' } : view;
}

export async function openRequirement(
  session: Session,
  { id, goal, tasks }: Checked<'openRequirement'>,
): Promise<RequirementView> {
  // Each deadline is read once: the same `2h`, read a moment later for a subtask, would be past its parent's.
  const instants = new Map(tasks?.map(({ deadline }) => [deadline, deadline && timeOf(deadline)]));
  const specs = tasks?.map((task) => specOf(id, { ...task, deadline: instants.get(task.deadline) }));
  await send(session, id, { type: 'requirement.open', goal, tasks: specs });
  return showRequirement(session, { id });
}

export async function closeRequirement(
  session: Session,
  { id, reason }: Checked<'closeRequirement'>,
): Promise<RequirementView> {
  const answer = await sendSigned(session, await signIn(session, id, { type: 'requirement.close', reason }));
  const closed = answer !== undefined || (await (await session.backend.chains()).statusOf(id)) === 'COMPLETED';
  if (!closed) throw await endedFault(session, id);
  return showRequirement(session, { id });
}

async function readTask(session: Session, ref: string, withinMs?: number): Promise<TaskView> {
  const { requirement, task: id } = parseRef(ref);
  const reading = await (
    await session.backend.chains()
  ).read(requirement, { tasks: [id], actions: 'unresolved' }, withinMs);
  if (!reading?.requirement) throw noRequirement(requirement);
  const [task] = reading.tasks;
  if (task) return taskView(requirement, task, reading.actions);
  throw new CountersignError(
    'not_found',
    `there is no task ${ref}`,
    `See its tasks with: countersign requirement show ${requirement}`,
  );
}

/** A task, with the actions that its report cites as they stand now: a late outcome may have changed one. */
export async function showTask(session: Session, { task: ref }: Checked<'showTask'>): Promise<TaskView> {
  const task = await readTask(session, ref);
  if (!task.report?.citations.length) return task;
  const found = await readActions(
    session,
    task.report.citations.map((citation) => citation.ref),
  );
  const citations = task.report.citations.map((citation, index) => {
    const action = found[index];
    return action && 'origin' in action ? citationOf(citation.ref, stateOf(action)) : citation;
  });
  return { ...task, report: { ...task.report, citations } };
}

type TaskIntent = Extract<Intent, { task: string }>;

/** Sends a command about a task, and returns the task once it is `done` or the wait is over. */
async function change(
  session: Session,
  intent: TaskIntent,
  done: (task: TaskView) => boolean = () => true,
  deadline = 0,
): Promise<TaskView> {
  const { requirement, task } = parseRef(intent.task);
  await send(session, requirement, { ...intent, task });
  const first = await showTask(session, intent);
  return watch(session, requirement, {
    first,
    read: (withinMs) => readTask(session, intent.task, withinMs),
    done,
    deadline,
  });
}

export async function addTask(session: Session, { task: ref, ...given }: Checked<'addTask'>): Promise<TaskView> {
  const { requirement, task: id } = parseRef(ref);
  await send(session, requirement, { type: 'task.add', task: specOf(requirement, { ...given, id }) });
  return readTask(session, ref);
}

export function reviseTask(session: Session, { task, ...given }: Checked<'reviseTask'>): Promise<TaskView> {
  if (Object.values(given).every((term) => term === undefined)) {
    throw new CountersignError(
      'invalid_input',
      'a revision needs at least one term to change',
      'Give a new goal, scope or assignee, say.',
    );
  }
  return change(session, { type: 'task.revise', task, terms: termsOf(parseRef(task).requirement, given) });
}

export function cancelTask(session: Session, input: Checked<'cancelTask'>): Promise<TaskView> {
  return change(session, { type: 'task.cancel', ...input });
}

export function reportTask(session: Session, input: Checked<'reportTask'>): Promise<TaskView> {
  return change(session, { type: 'task.report', ...input });
}

async function latestReport(session: Session, task: string): Promise<number> {
  return (await readTask(session, task)).report?.number ?? 1;
}

export async function acceptTask(session: Session, { task, report }: Checked<'acceptTask'>): Promise<TaskView> {
  return change(session, { type: 'task.accept', task, report: report ?? (await latestReport(session, task)) });
}

export async function reworkTask(session: Session, { task, report, reason }: Checked<'reworkTask'>): Promise<TaskView> {
  return change(session, { type: 'task.rework', task, reason, report: report ?? (await latestReport(session, task)) });
}

export async function askOwner(session: Session, { task, question, wait }: Checked<'askOwner'>): Promise<TaskView> {
  let asked: number | undefined;
  const isOver = (now: TaskView): boolean => {
    asked ??= questionsOf(now).findLast((one) => one.question === question)?.number;
    return !openQuestions(now).some(({ number }) => number === asked);
  };
  const view = await change(session, { type: 'task.ask', task, question }, isOver, deadlineOf(wait));
  isOver(view);
  return { ...view, question: questionsOf(view).find(({ number }) => number === asked) };
}

async function onlyOpenQuestion(session: Session, task: string): Promise<number> {
  const numbers = openQuestions(await readTask(session, task)).map(({ number }) => number);
  if (numbers.length <= 1) return numbers[0] ?? 1;
  const message = `${task} has several open questions: ${numbers.join(', ')}`;
  throw new CountersignError('invalid_input', message, 'Name the one that you answer, with --question N.');
}

export async function answerQuestion(
  session: Session,
  { task, answer, question }: Checked<'answerQuestion'>,
): Promise<TaskView> {
  question ??= await onlyOpenQuestion(session, task);
  const view = await change(session, { type: 'task.answer', task, question, answer });
  return { ...view, question: questionsOf(view).find(({ number }) => number === question) };
}

export async function startTask(session: Session, { task, pool, wait }: Checked<'startTask'>): Promise<TaskView> {
  const deadline = deadlineOf(wait);
  const done = ({ seat }: TaskView): boolean =>
    seat?.state !== 'asked' && (seat?.state !== 'queued' || Date.now() >= deadline);
  const first = await change(
    session,
    { type: 'task.start', task, pool },
    ({ seat }) => seat?.state !== 'asked',
    Date.now() + limits.answerMs,
  );
  return watch(session, parseRef(task).requirement, {
    first,
    read: (withinMs) => readTask(session, task, withinMs),
    done,
    deadline,
  });
}
