import { newId } from '../../domain/base/ids.js';
import type { Backend } from './backend.js';

interface Asking {
  workflow: string;
  /** No requirement's id can give a name that begins with this. */
  name: string;
  args: unknown[];
  withinMs: number;
}

/** Runs a short workflow for its answer. Gives nothing if none came in time. */
export async function askWorker<T>(
  backend: Backend,
  { workflow, name, args, withinMs }: Asking,
): Promise<T | undefined> {
  const { client, settings } = await backend.chains();
  const workflowId = `countersign-${name}/${newId()}`;
  const options = { workflowId, taskQueue: settings.taskQueue, workflowExecutionTimeout: withinMs, args };
  const answer = await client
    .withDeadline(Date.now() + withinMs, () =>
      client.workflow.execute<(...given: unknown[]) => Promise<T>>(workflow, options),
    )
    .catch(() => undefined);
  // It records nothing, and kept as long as chains are, such runs would bury them in Temporal's lists.
  void client.workflowService
    .deleteWorkflowExecution({ namespace: client.options.namespace, workflowExecution: { workflowId } })
    .catch(() => undefined);
  return answer;
}
