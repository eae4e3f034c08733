import { Worker } from '@temporalio/worker';

/**
 * A worker without the SDK's deadlock guard, which cuts workflow code off after five seconds by the wall clock, even if
 * the process was only paused. Chains share one sandbox, so what the cut leaves queued runs inside the next chain and
 * writes to that one's history. The SDK's only switch, `debugMode`, would also move workflows to the main thread.
 */
export class PatientWorker extends Worker {
  protected static override createWorkflowCreator(
    ...[bundle, options, logger]: Parameters<typeof Worker.createWorkflowCreator>
  ): ReturnType<typeof Worker.createWorkflowCreator> {
    return super.createWorkflowCreator(bundle, { ...options, isolateExecutionTimeoutMs: undefined as never }, logger);
  }
}
