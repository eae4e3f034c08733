// The sandbox has no network. What it may reach comes to it through Unix sockets, one for each of its ports.
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { createServer as createHttpServer, request } from 'node:http';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { CountersignError, messageOf } from '../../domain/base/fault.js';
import { quote } from '../../domain/base/text.js';
import { splice } from './splice.js';

interface Reach {
  gateway: URL;
  allowHost: string[];
  /** Ports of this machine that nothing may open. */
  closed: string[];
  proxyPort: number;
}

const LOOPBACK = /^(localhost|127\.0\.0\.1)$/;

function parseHost(given: string, closed: string[]): { host: string; port?: string } {
  const [, host, port] = /^((?:\*\.)?[a-z0-9.-]+)(?::(\d+))?$/.exec(given.toLowerCase()) ?? [];
  const problem = !host
    ? 'is not HOST or HOST:PORT'
    : LOOPBACK.test(host) && !port
      ? 'needs a port'
      : port && closed.includes(port) && "has Temporal's port, which has no authentication";
  if (host && !problem) return { host, port };
  throw new CountersignError(
    'invalid_input',
    `--allow-host ${quote(given)} ${problem}`,
    'Give one such as api.anthropic.com or localhost:5432.',
  );
}

/** An HTTP proxy for the given hosts alone. A name that leads back to this machine leads nowhere. */
function proxyFor(allowed: { host: string; port?: string }[]): Server {
  async function addressOf(name: string, port: string): Promise<string> {
    const fits = allowed.some(
      (one) =>
        (one.host.startsWith('*.') ? name.endsWith(one.host.slice(1)) : name === one.host) &&
        (one.port ? one.port === port : /^(80|443)$/.test(port)),
    );
    if (!fits) throw new Error(`countersign run was not given --allow-host ${name}:${port}`);
    const { address } = await lookup(name);
    const own = Object.values(networkInterfaces())
      .flat()
      .some((one) => one?.address === address);
    if (own || /^(127\.|0\.|169\.254\.|::|fe80:)/.test(address)) throw new Error(`${name} leads to this machine`);
    return address;
  }
  const server = createHttpServer((incoming, outgoing) => {
    const { hostname = '', port, pathname, search } = URL.parse(incoming.url ?? '') ?? {};
    addressOf(hostname, port || '80').then(
      (host) => {
        const onward = request({
          host,
          port,
          path: `${pathname}${search}`,
          method: incoming.method,
          headers: incoming.headers,
        });
        onward.on('response', (answer) =>
          pipeline(answer, outgoing.writeHead(answer.statusCode ?? 502, answer.headers), () => undefined),
        );
        incoming.pipe(onward.on('error', () => outgoing.destroy()));
      },
      (error: unknown) => outgoing.writeHead(403).end(`${messageOf(error)}\n`),
    );
  });
  return server.on('connect', ({ url = '' }, socket, head) => {
    const [name = '', port = ''] = url.toLowerCase().split(':');
    socket.on('error', () => undefined);
    addressOf(name, port).then(
      (host) => {
        socket.write('HTTP/1.1 200 OK\r\n\r\n');
        socket.unshift(head);
        splice(socket, connect({ host, port: Number(port) }));
      },
      (error: unknown) => socket.end(`HTTP/1.1 403 Forbidden\r\n\r\n${messageOf(error)}\n`),
    );
  });
}

export interface Network {
  /** The ports that the sandbox has. */
  ports: number[];
  /** Passes a signal on to the command. False if that has not started. */
  signal: (name: string) => boolean;
  close: () => void;
}

export async function openNetwork(folder: string, { gateway, allowHost, closed, proxyPort }: Reach): Promise<Network> {
  const allowed = allowHost.flatMap((given) => given.split(',')).map((given) => parseHost(given, closed));
  const relayTo = (host: string, port: string): [string, Server] => [
    port,
    createServer({ allowHalfOpen: true }, (socket) =>
      splice(socket, connect({ host, port: Number(port), allowHalfOpen: true })),
    ),
  ];
  const relays = new Map([
    [String(proxyPort), proxyFor(allowed)],
    ...allowed.flatMap(({ host, port }) => (LOOPBACK.test(host) && port ? [relayTo(host, port)] : [])),
    relayTo(gateway.hostname, gateway.port),
  ]);
  const ports = [...relays.keys()].map(Number);
  let inside: Socket | undefined;
  relays.set(
    'signals',
    createServer((socket) => (inside ??= socket.on('error', () => undefined))),
  );
  for (const [name, server] of relays) await once(server.listen(join(folder, name)), 'listening');
  return {
    ports,
    signal: (name) => inside?.write(`${name}\n`) !== undefined,
    close: () => relays.forEach((server) => server.close()),
  };
}
