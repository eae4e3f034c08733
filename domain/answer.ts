import { isUnresolved, needsPerson, stateOf } from './action.js';
import { jsonBytes } from './json.js';
import { limits } from './limits.js';
import type { Answer, Cursor, Question, TaskStanding } from './protocol.js';
import type { Action, Task } from './records.js';
import { isOpen, type State } from './state.js';
import { hasOpenQuestion, isDone, isReady, usedBy } from './tasks.js';

export function emptyAnswer(): Answer {
  return { tasks: [], actions: [], refused: [] };
}

export function taskNeedsPerson(state: State, task: Task): boolean {
  return isOpen(state) && (task.state === 'reported' || hasOpenQuestion(task));
}

/** Reads a chain's state. An answer stops at about `bytes`, and `more` then says where to go on. */
export function answer(state: State, question: Question, bytes: number = limits.answerBytes): Answer {
  const result = emptyAnswer();
  if (question.command !== undefined) result.verdict = state.verdicts.get(question.command);
  result.anyRunning = question.anyRunning?.some((ref) => {
    const action = state.actions.get(ref);
    return action !== undefined && stateOf(action) === 'running';
  });
  if (question.tasks && state.requirement) {
    result.requirement = { ...state.requirement, done: isDone(state), grants: [...state.grants.values()] };
  }
  for (const ref of Array.isArray(question.actions) ? question.actions : []) {
    const fault = state.refused.get(ref);
    if (fault) result.refused.push({ ref, fault });
  }

  const cursor: Cursor = { task: 0, action: 0, ...question.from };
  let room = bytes;
  for (const task of question.tasks ? [...state.tasks.values()].slice(cursor.task) : []) {
    if (room <= 0) return { ...result, more: cursor };
    cursor.task += 1;
    if (!wantsTask(state, question, task)) continue;
    const standing: TaskStanding = { ...task, used: usedBy(state, task.id), ready: isReady(state, task) };
    result.tasks.push(standing);
    room -= jsonBytes(standing);
  }
  for (const action of actionsFor(state, question).filter(({ seq }) => seq > cursor.action)) {
    if (room <= 0) return { ...result, more: cursor };
    cursor.action = action.seq;
    // The ticket repeats what the action already says.
    const brief = { ...action, ticket: undefined };
    result.actions.push(brief);
    room -= jsonBytes(brief);
  }
  return result;
}

function wantsTask(state: State, { tasks }: Question, task: Task): boolean {
  return tasks === 'inbox' ? taskNeedsPerson(state, task) : tasks === 'all' || tasks?.includes(task.id) === true;
}

function actionsFor(state: State, { actions = [] }: Question): Action[] {
  if (Array.isArray(actions)) {
    return [...new Set(actions)].flatMap((ref) => state.actions.get(ref) ?? []).sort((a, b) => a.seq - b.seq);
  }
  const wanted = actions === 'inbox' ? needsPerson : isUnresolved;
  return [...state.actions.values()].filter((action) => wanted(state, action));
}
