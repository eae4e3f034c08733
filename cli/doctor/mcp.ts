import { askCatalog } from '../../client/temporal/catalog.js';
import type { Backend } from '../../client/temporal/session.js';
import { faultOf } from '../../domain/base/fault.js';
import { leftOutText } from '../../domain/tools/mcp.js';
import { plural } from '../../domain/base/text.js';
import type { Remark } from './checkup.js';

const ASK_MS = 15_000;

/** The MCP resources. A configuration that cannot be read has none: another check reports it. */
export function mcpServers(backend: Backend): { resource: string; taskQueue?: string }[] {
  try {
    return Object.entries(backend.config.resources).flatMap(([resource, { type, taskQueue }]) =>
      type === 'mcp' ? { resource, taskQueue } : [],
    );
  } catch {
    return [];
  }
}

/** Has the workers list each server's tools, and warns of those that agents will not get. */
export async function listServers(backend: Backend): Promise<Remark> {
  const looks = await Promise.all(
    mcpServers(backend).map((server) =>
      askCatalog(backend, { ...server, withinMs: ASK_MS }).then(
        ({ tools, leftOut }) => ({ tools, problems: leftOut.map((tool) => leftOutText(server.resource, tool)) }),
        (error: unknown) => ({ tools: [], problems: [faultOf(error).message] }),
      ),
    ),
  );
  const problems = looks.flatMap((look) => look.problems);
  if (problems.length > 0) return { message: problems.join('; '), help: 'Mend the server, or its settings.' };
  return {
    message: `${plural(looks.flatMap((look) => look.tools).length, 'tool')} on ${plural(looks.length, 'server')}`,
  };
}
