import type { Admitted } from '../admission.js';
import type { Decision } from '../events.js';
import type { State } from '../state.js';
import { ownTask } from './review.js';

/** Asks for a slot in a pool, or renews the lease on one. The pool's own workflow answers. */
export function* startTask(state: State, { command, signer }: Admitted<'task.start'>): Decision {
  const task = ownTask(state, command.task, signer, 'start', 'active');
  const { pool } = command;
  const held = task.seat && task.seat.state !== 'freed' ? [task.seat.pool, ...(task.seat.leaves ?? [])] : [];
  const leaves = held.filter((other) => other !== pool);
  yield { type: 'task.seated', task: task.id, by: signer.name, seat: { pool, state: 'asked', leaves } };
}
