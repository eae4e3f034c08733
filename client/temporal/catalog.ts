import { CountersignError, errorOf } from '../../domain/base/fault.js';
import { newId } from '../../domain/base/ids.js';
import { CATALOG_WORKFLOW, type Catalog, type Catalogued, type Listing } from '../../domain/tools/mcp.js';
import type { Backend } from './session.js';

/** Asks a worker for the tools of an MCP resource. */
export async function askCatalog<Tool>(
  backend: Backend,
  { resource, taskQueue, withinMs }: { resource: string; taskQueue?: string; withinMs: number },
): Promise<Listing<Tool>> {
  const chains = await backend.chains();
  const { client } = chains;
  // No requirement's id can give this name.
  const workflowId = `countersign-catalog/${resource}/${newId()}`;
  const options = { workflowId, taskQueue: chains.settings.taskQueue, workflowExecutionTimeout: withinMs };
  const answer = await client
    .withDeadline(Date.now() + withinMs, () =>
      client.workflow.execute<(resource: string, taskQueue?: string) => Promise<Catalogued>>(CATALOG_WORKFLOW, {
        ...options,
        args: [resource, taskQueue],
      }),
    )
    .catch(() => undefined);
  // It records nothing, and kept as long as chains are, such runs would bury them in Temporal's lists.
  void client.workflowService
    .deleteWorkflowExecution({ namespace: client.options.namespace, workflowExecution: { workflowId } })
    .catch(() => undefined);
  if (!answer) {
    const help = `Check that a worker${taskQueue ? ` of the task queue ${taskQueue}` : ''} is running.`;
    throw new CountersignError('unavailable', `no worker listed the tools of "${resource}" in time`, help);
  }
  if ('fault' in answer) throw errorOf(answer.fault);
  const { tools, leftOut = [] } = await (await backend.ledger()).content.get<Catalog<Tool>>(answer.at);
  return { tools, leftOut };
}
