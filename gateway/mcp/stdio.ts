import type { Server } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { serverFor, type ToolSource } from './server.js';
import { StdioWire } from './stdio-wire.js';

/** Each look at the list costs a workflow for each upstream server, so a busy agent gets one only this often. */
const RELIST_MS = 30_000;

/** Every call is answered within this time. */
const DRAIN_MS = 20_000;

/** Serves the tools on standard input and output, until the input has ended and its requests are answered. */
export async function serveOverStdio(task: string, source: ToolSource): Promise<void> {
  const wire = new StdioWire();
  let server: Server | undefined;
  let listed: string | undefined;
  let timer: NodeJS.Timeout | undefined;
  let relistAt = 0;

  const relist = async (): Promise<void> => {
    [timer, relistAt] = [undefined, Date.now() + RELIST_MS];
    const now = JSON.stringify(await source.list());
    if (now !== listed) await server?.sendToolListChanged();
    listed = now;
  };
  const watched: ToolSource = {
    async list() {
      const tools = await source.list();
      listed = JSON.stringify(tools);
      return tools;
    },
    offer: (request) => wire.finishing(source.offer(request)),
    async call(...call) {
      const answer = await wire.finishing(source.call(...call));
      if (listed) timer ??= setTimeout(() => void relist().catch(() => undefined), Math.max(0, relistAt - Date.now()));
      return answer;
    },
  };

  const handle = serveStdio(() => (server = serverFor(task, watched, { listChanged: true })), { transport: wire });
  await wire.drained(DRAIN_MS);
  clearTimeout(timer);
  await handle.close();
}
