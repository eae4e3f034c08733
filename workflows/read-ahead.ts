import { workflowInfo, type WorkflowInterceptorsFactory } from '@temporalio/workflow';
import { LAST_QUERY, READ_AHEAD } from '../domain/protocol.js';

/**
 * To answer a query outside a workflow task, Temporal's SDK (1.28) applies all the history there is, even events that no
 * completed task has seen, and keeps the result in its cache. The next task would go on from a state that no replay
 * reaches, which wedges the chain for good. Failing such a query drops the cached run; the client asks again.
 */
export const interceptors: WorkflowInterceptorsFactory = () => {
  let replayedAt: number | undefined;
  return {
    internals: [
      {
        activate(input, next) {
          const { historyLength, unsafe } = workflowInfo();
          const query = input.activation.jobs?.[0]?.queryWorkflow;
          if (!query) replayedAt = unsafe.isReplaying ? historyLength : undefined;
          // A completed task is followed by the events that it wrote.
          else if (query.queryId === 'legacy_query' && query.queryType !== LAST_QUERY) {
            if (replayedAt === input.activation.historyLength) throw new Error(READ_AHEAD);
          }
          next(input);
        },
      },
    ],
  };
};
