import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import { Backend } from '../client/session.js';
import { mountHook } from './hook.js';
import { mountInbox } from './inbox/routes.js';
import { mountMcp } from './mcp/http.js';
import { problemResponse } from './problem.js';

export interface GatewayOptions {
  home: string;
  host?: string;
  /** 0 picks a free one. */
  port?: number;
  env?: NodeJS.ProcessEnv;
}

export interface RunningGateway {
  /** Where it listens. */
  url: string;
  stop(): Promise<void>;
}

export async function startGateway({
  home,
  host = '127.0.0.1',
  port = 7780,
  env,
}: GatewayOptions): Promise<RunningGateway> {
  const app = new Hono().onError(problemResponse);
  const backend = new Backend(home, env);
  const url = (): string => `http://${host}:${(server.address() as AddressInfo).port}`;
  const closers = [mountMcp, mountInbox, mountHook].map((mount) => mount(app, { home, backend, url }));
  const server = serve({ fetch: app.fetch, hostname: host, port }) as Server;
  await once(server, 'listening');
  const stop = async (): Promise<void> => {
    server.close();
    server.closeAllConnections();
    await Promise.all([backend.close(), ...closers.map(async (close) => close?.())]);
  };
  return { url: url(), stop };
}
