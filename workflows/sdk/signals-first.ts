import type { WorkflowInterceptorsFactory } from '@temporalio/workflow';

/**
 * Temporal's SDK (1.28) delivers the signals and updates that a reset reapplies in their old order, but on replay it
 * delivers the signals first. The order of commands is all that a chain goes by, so signals always come first.
 */
export const interceptors: WorkflowInterceptorsFactory = () => ({
  internals: [
    {
      activate(input, next) {
        const jobs = input.activation.jobs ?? [];
        const mixed = jobs.splice(0, jobs.findLastIndex((job) => job.signalWorkflow) + 1);
        jobs.unshift(...mixed.filter((job) => !job.doUpdate), ...mixed.filter((job) => job.doUpdate));
        next(input);
      },
    },
  ],
});
