import type { Admitted } from '../admission.js';
import type { Decision } from '../events.js';
import type { State } from '../state.js';
import { ownTask } from './review.js';

/** Asks for a slot in a pool, or renews the lease on one. The pool's own workflow answers. */
export function* startTask(state: State, { command, signer }: Admitted<'task.start'>): Decision {
  const task = ownTask(state, command.task, signer, 'start', 'active');
  yield { type: 'task.seated', task: task.id, by: signer.name, seat: { pool: command.pool, state: 'asked' } };
}
