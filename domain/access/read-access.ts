import type { Role } from '../policy/policy.js';
import type { Task } from '../chain/task-records.js';

// What the holder of a token may read. Whoever has the home itself can read everything anyway.

export interface Reader {
  name: string;
  role: Role;
}

/** Who is who in one requirement. */
export interface Plan {
  owner: string;
  tasks: Pick<Task, 'id' | 'parent' | 'owner' | 'assignee' | 'after' | 'preferAfter'>[];
}

/** Managers and operators decide about any action, so they read every one. */
export function readsAll({ can }: Role): boolean {
  return can.some((capability) => capability === 'approve' || capability === 'settle' || capability === 'retry');
}

/** The tasks whose actions one reads: those that one owns or carries out, and all below them. */
export function tasksInHand(name: string, plan: Plan): Set<string> {
  const byId = new Map(plan.tasks.map((task) => [task.id, task]));
  const inHand = (id: string | undefined): boolean => {
    const task = id === undefined ? undefined : byId.get(id);
    return task !== undefined && (task.owner === name || task.assignee === name || inHand(task.parent));
  };
  return new Set([...byId.keys()].filter((id) => plan.owner === name || inHand(id)));
}

/** The tasks whose terms and reports one reads: those in hand, and those that they build on. */
export function readableTasks(name: string, plan: Plan): Set<string> {
  const inHand = tasksInHand(name, plan);
  const own = plan.tasks.filter(({ id }) => inHand.has(id));
  return new Set(own.flatMap(({ id, after, preferAfter }) => [id, ...after, ...preferAfter]));
}

/**
 * A target is looked at before it is judged, so the subject of a denied action can describe a file that its actor may
 * not touch, and even a hash gives a short file away. An owner with no ceiling could have put any target in scope.
 */
export function readsDeniedSubject({ name, role }: Reader, actor: string): boolean {
  return readsAll(role) || (name !== actor && role.can.includes('plan') && !role.scope);
}
