import type { Admitted } from '../admission.js';
import type { Decision } from '../events.js';
import { CountersignError } from '../../base/fault.js';
import type { State } from '../state.js';
import { lineageOf, notAccepted } from '../tasks.js';
import { ownTask } from './review.js';
import type { CommandRows } from './row.js';

export const seatCommands = {
  'task.start': { decide: startTask, by: ['act'], sentAs: 'update', stopsTry: false },
} satisfies Partial<CommandRows>;

/** Asks for a slot in a pool, or renews the lease on one. The pool's own workflow answers. */
function* startTask(state: State, { command, signer }: Admitted<'task.start'>): Decision {
  const task = ownTask(state, command.task, signer, 'start', 'active');
  // It would hold a slot that the tasks which it waits for may need.
  const unmet = new Set(lineageOf(state, task.id).flatMap(({ after }) => notAccepted(state, after)));
  if (unmet.size > 0) {
    const message = `${state.id}/${task.id} comes after ${[...unmet].join(', ')}, not yet accepted`;
    throw new CountersignError('wrong_state', message, 'Wait for it with: countersign task ready --wait 10m');
  }
  const { pool } = command;
  const held = task.seat && task.seat.state !== 'freed' ? [task.seat.pool, ...(task.seat.leaves ?? [])] : [];
  const leaves = held.filter((other) => other !== pool);
  yield { type: 'task.seated', task: task.id, by: signer.name, seat: { pool, state: 'asked', leaves } };
}
