import { isUnresolved } from './action.js';
import { CountersignError } from './fault.js';
import type { Action, Task } from './records.js';
import { parseRef } from './refs.js';
import { isOpen, type State } from './state.js';

// Questions about a chain's tree of tasks.

export function taskNamed(state: State, id: string): Task {
  const task = state.tasks.get(id);
  if (task) return task;
  const help = `See its tasks with: countersign requirement show ${state.id}`;
  throw new CountersignError('not_found', `there is no task ${state.id}/${id}`, help);
}

/** A task, then each of its ancestors. */
export function lineageOf(state: State, id: string | undefined): Task[] {
  const task = id === undefined ? undefined : state.tasks.get(id);
  return task ? [task, ...lineageOf(state, task.parent)] : [];
}

/** A task and all below it, parents first. */
export function familyOf(state: State, id: string): Task[] {
  const family = new Map<string, Task>();
  for (const task of state.tasks.values()) {
    if (task.id === id || (task.parent !== undefined && family.has(task.parent))) family.set(task.id, task);
  }
  return [...family.values()];
}

export function usedBy(state: State, id: string): number {
  return familyOf(state, id).reduce((sum, task) => sum + (state.usage.get(task.id)?.actions ?? 0), 0);
}

export function notAccepted(state: State, ids: readonly string[]): string[] {
  return ids.filter((id) => state.tasks.get(id)?.state !== 'accepted');
}

export function isEnded({ state }: Task): boolean {
  return state === 'accepted' || state === 'cancelled';
}

export function isReady(state: State, task: Task): boolean {
  return (
    isOpen(state) &&
    lineageOf(state, task.id).every((link) => link.state === 'active' && notAccepted(state, link.after).length === 0)
  );
}

export function hasOpenQuestion(task: Task): boolean {
  return task.state === 'active' && task.question !== undefined && task.question.answer === undefined;
}

export function unresolvedActions(state: State, task?: string): Action[] {
  return [...state.actions.values()].filter(
    (action) => isUnresolved(state, action) && (task === undefined || parseRef(action.origin.ref).task === task),
  );
}

export function isDone(state: State): boolean {
  return state.tasks.size > 0 && [...state.tasks.values()].every(isEnded) && unresolvedActions(state).length === 0;
}
