import { CountersignError, errorOf } from '../../domain/base/fault.js';
import { type Catalog, CATALOG_WORKFLOW, type Catalogued, type Listing, type Offers } from '../../domain/tools/mcp.js';
import { askWorker } from './ask-worker.js';
import type { Backend } from './session.js';

interface Terms {
  resource: string;
  taskQueue?: string;
  withinMs: number;
}

/** Asks a worker for the tools of an MCP resource. */
export async function askCatalog<Tool>(backend: Backend, terms: Terms): Promise<Listing<Tool>> {
  const { tools, leftOut = [] } = await ask<Catalog<Tool>>(backend, terms, 'tools');
  return { tools, leftOut };
}

export const askOffers = (backend: Backend, terms: Terms): Promise<Offers> => ask(backend, terms, 'offers');

async function ask<T>(
  backend: Backend,
  { resource, taskQueue, withinMs }: Terms,
  what: 'tools' | 'offers',
): Promise<T> {
  const answer = await askWorker<Catalogued>(backend, {
    workflow: CATALOG_WORKFLOW,
    name: `catalog/${resource}`,
    args: [resource, taskQueue, what],
    withinMs,
  });
  if (!answer) {
    const help = `Check that a worker${taskQueue ? ` of the task queue ${taskQueue}` : ''} is running.`;
    throw new CountersignError('unavailable', `no worker listed the tools of "${resource}" in time`, help);
  }
  if ('fault' in answer) throw errorOf(answer.fault);
  return (await backend.ledger()).content.get<T>(answer.at);
}
