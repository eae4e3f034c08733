import { workflowInfo, type WorkflowInterceptorsFactory } from '@temporalio/workflow';
import { LAST_QUERY, READ_AHEAD } from '../../domain/chain/protocol.js';

/**
 * To answer a query outside a workflow task, Temporal's SDK (1.28) applies all the history there is, even events that no
 * completed task has seen, and keeps the result in its cache. The next task would go on from a state that no replay
 * reaches, which wedges the chain for good. Failing such a query drops the cached run; the client asks again.
 */
export const interceptors: WorkflowInterceptorsFactory = () => {
  let last: { replayedAt?: number; time?: string } = {};
  return {
    internals: [
      {
        activate(input, next) {
          const { jobs, historyLength, timestamp } = input.activation;
          const time = `${String(timestamp?.seconds)}.${timestamp?.nanos}`;
          const query = jobs?.[0]?.queryWorkflow;
          if (!query) {
            const info = workflowInfo();
            last = { replayedAt: info.unsafe.isReplaying ? info.historyLength : undefined, time };
          } else if (query.queryId === 'legacy_query' && query.queryType !== LAST_QUERY) {
            // A completed task is followed by the events that it wrote.
            const uncompleted = last.replayedAt === historyLength;
            // An update is not in the history until it is accepted, so its task shows only in the clock.
            const unseen = last.time !== time;
            if (uncompleted || unseen) throw new Error(READ_AHEAD);
          }
          next(input);
        },
      },
    ],
  };
};
