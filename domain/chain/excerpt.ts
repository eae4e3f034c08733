import { isObject } from '../base/json.js';
import { parseRef } from '../base/refs.js';
import { initialState, type State } from './state.js';
import { lineageOf } from './tasks.js';

/** The refs that an `act` or `approve` payload seems to name. Nothing in it is verified yet. */
function refsClaimed(requirement: string, payload: unknown): string[] {
  const { actions, approvals } =
    isObject(payload) && isObject(payload.body) ? payload.body : ({} as Record<string, unknown>);
  const items: unknown[] = [actions, approvals].filter(Array.isArray).flat();
  return items.filter(isObject).flatMap(({ ref, task, key }) => {
    if (typeof ref === 'string') return ref;
    return typeof task === 'string' && typeof key === 'string' ? `${requirement}/${task}/${key}` : [];
  });
}

/**
 * The part of a state that these commands most likely depend on, so that their actions can be rechecked in the local
 * activity that verifies them. It may be incomplete: a result is used only if its facts equal those of the whole state.
 */
export function excerptFor(state: State, payloads: unknown[]): State {
  const { id, epoch, resetAt, requirement, grants } = state;
  const excerpt = { ...initialState(id), seq: state.seq, epoch, resetAt, requirement, grants };
  const refs = payloads.flatMap((payload) => refsClaimed(id, payload));
  const lineages = [...new Set(refs.map((ref) => parseRef(ref).task))].flatMap((task) => lineageOf(state, task));
  const tasks = lineages.flatMap((task) => [task.id, ...task.after, ...task.preferAfter]);
  copy(state.actions, excerpt.actions, refs);
  copy(state.tasks, excerpt.tasks, tasks);
  return excerpt;
}

function copy<V>(from: Map<string, V>, to: Map<string, V>, keys: string[]): void {
  for (const key of keys) {
    const value = from.get(key);
    if (value !== undefined) to.set(key, value);
  }
}
