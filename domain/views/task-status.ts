import { openQuestions } from '../chain/questions.js';
import type { Task } from '../chain/task-records.js';

// What a task's state alone does not say.

/** What an active task waits for. One that waits for an answer or a slot may still act, and mostly does not. */
export function waitsFor(task: Task & { obstacle?: string }): string | undefined {
  if (task.state !== 'active') return undefined;
  const [question] = openQuestions(task);
  const queued = task.seat?.state === 'queued' ? `it is in the queue of pool ${task.seat.pool}` : undefined;
  return task.obstacle ?? (question ? `it waits for an answer to question ${question.number}` : queued);
}

/** Why its latest report can no longer be accepted, where no review says so. */
export function whyReportVoid({ report, review, revision }: Task): string | undefined {
  if (!report || report.revision === revision || review?.report === report.number) return undefined;
  return `it was written for revision ${report.revision}, and the task has been revised since`;
}
