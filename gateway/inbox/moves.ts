import { mayAnswer, reviewerOf } from '../../domain/policy/approvers.js';
import type { Task } from '../../domain/chain/task-records.js';
import type { ActionView } from '../../domain/views/views.js';
import type { Move, Viewer } from './shapes.js';

// Which buttons a viewer gets. The chain decides; this only spares people a refusal.

export function isManager({ can }: Viewer): boolean {
  return can.includes('approve');
}

/** `lineage` is a task, then each of its ancestors. */
export function oversees(viewer: Viewer, lineage: Task[]): boolean {
  return isManager(viewer) || lineage.some(({ owner }) => owner === viewer.name);
}

export function movesOn({ state, actor, holds, approvedBy }: ActionView, viewer: Viewer, lineage: Task[]): Move[] {
  const parties = { actor, reviewer: reviewerOf(lineage) };
  const open = holds.filter(({ missing }) => missing !== 0);
  const mayApprove = open.some((hold) => mayAnswer(hold, viewer, parties)) && !approvedBy.includes(viewer.name);
  const moves: (Move | false)[] = [
    state === 'waiting' && mayApprove && 'approve',
    state === 'waiting' && (isManager(viewer) || viewer.name === parties.reviewer) && 'reject',
    state === 'unknown' && viewer.can.includes('settle') && 'settle',
    state === 'not_run' && viewer.can.includes('retry') && 'retry',
    state === 'not_run' && oversees(viewer, lineage) && 'cancel',
  ];
  return moves.filter((move) => move !== false);
}
