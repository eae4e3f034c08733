import { createMcpHandler, isJSONRPCRequest, type Server } from '@modelcontextprotocol/server';
import { verbs } from '../../client/verbs.js';
import { TaskRef } from '../../domain/names.js';
import { scopesFor } from '../../domain/scopes.js';
import { validate } from '../../domain/validate.js';
import { authenticate, requireScopes } from '../bearer.js';
import type { Mount } from '../gateway.js';
import { serverFor, type ToolCall } from './server.js';
import { holdOf, Toolbox } from './toolbox.js';
import { Upstreams } from './upstreams.js';

/** What the tool calls in a body need. One that makes no sense needs nothing: it is refused when it is carried out. */
function scopesIn(body: unknown, toolbox: Toolbox): string[] {
  const needs = [body].flat().flatMap((message) => {
    if (!isJSONRPCRequest(message) || message.method !== 'tools/call') return [];
    try {
      const { verb, input } = toolbox.orderOf(message.params as ToolCall);
      return scopesFor(verb, input, verbs[verb].method);
    } catch {
      return [];
    }
  });
  return [...new Set(needs)];
}

export const mountMcp: Mount = (app, gateway) => {
  const upstreams = new Upstreams(gateway.backend);
  const handler = createMcpHandler(({ authInfo }) => (authInfo?.extra?.serve as () => Server)());

  app.all('/mcp/:requirement/:task', async ({ req }) => {
    const caller = authenticate(gateway, req.raw);
    const task = validate(TaskRef, `${req.param('requirement')}/${req.param('task')}`);
    const toolbox = new Toolbox({ ...caller, task, upstreams, holdMs: holdOf(req.query('wait')) });
    // The challenge is an HTTP status, so it must come before the SDK begins its answer.
    if (caller.scopes && req.method === 'POST') {
      const body: unknown = await req.raw
        .clone()
        .json()
        .catch(() => undefined);
      requireScopes(caller, scopesIn(body, toolbox));
    }
    const extra = { serve: () => serverFor(task, toolbox) };
    return handler.fetch(req.raw, { authInfo: { token: '', clientId: caller.name, scopes: [], extra } });
  });
  return handler.close;
};
