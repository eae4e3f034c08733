// A server as most people write one, on an official SDK's McpServer: node tools-process.js 1|2
import { once } from 'node:events';
import { createServer } from 'node:http';
import { z } from 'zod';

const old = process.argv[2] === '1';
const { McpServer } = await import(old ? '@modelcontextprotocol/sdk/server/mcp.js' : '@modelcontextprotocol/server');
const { StdioServerTransport } = await import(
  old ? '@modelcontextprotocol/sdk/server/stdio.js' : '@modelcontextprotocol/server/stdio'
);

const server = new McpServer({ name: 'tools', version: '1.0.0' });
const say = (text) => ({ content: [{ type: 'text', text }] });
const inputSchema = z.object({ timeout: z.number({ error: 'say when it is timed out' }).optional() });
const tool = (name, work, more) => server.registerTool(name, { inputSchema, ...more }, work);
const outputSchema = z.object({ id: z.number() });

/** Posts to a backend of its own, which takes the request and then does `fault`. */
async function post(fault) {
  const backend = createServer(fault).listen(0, '127.0.0.1').unref();
  await once(backend, 'listening');
  await fetch(`http://127.0.0.1:${backend.address().port}`, { method: 'POST', signal: AbortSignal.timeout(100) });
}

/** Asks something of a peer that never answers, with the SDK's own client. */
async function askSilentPeer() {
  const { Client } = await import(old ? '@modelcontextprotocol/sdk/client/index.js' : '@modelcontextprotocol/client');
  const nothing = async () => undefined;
  await new Client({ name: 'inner', version: '1' }).connect(
    { start: nothing, send: nothing, close: nothing },
    { timeout: 10 },
  );
}

tool('wrong_output', () => ({ ...say('done'), structuredContent: { id: 'one' } }), { outputSchema });
tool('no_output', () => say('done'), { outputSchema });
tool('wrong_content', () => ({ content: [{ type: 'text', text: 7 }] }));
tool('slow_backend', () => post(() => undefined));
tool('lost_backend', () => post(({ socket }) => socket.destroy()));
tool('slow_peer', askSilentPeer);
tool('slow_queue', () => Promise.reject(new Error('timeout waiting for the queue')));
tool('refuses', () => ({ ...say('timeout must be positive'), isError: true }));
tool('throws', () => Promise.reject(new Error('no such mailbox')));

await server.connect(new StdioServerTransport());
process.stdin.on('end', () => process.exit());
