import http from 'node:http';
import https from 'node:https';
import { ReadableStream } from 'node:stream/web';
import {
  INTERNAL_ERROR,
  isJSONRPCRequest,
  StreamableHTTPClientTransport,
  type FetchLike,
  type Transport,
} from '@modelcontextprotocol/client';
import { DEFAULT_INHERITED_ENV_VARS, StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { codeOf, messageOf } from '../../domain/fault.js';
import type { ResourceOf } from '../../domain/resources.js';
import type { Capture } from './capture.js';
import { workerPath } from './program.js';

/** A longer message breaks its connection. Far above what is kept of a result, so that a long one is still an answer. */
const MESSAGE_BYTES = 64 * 1024 * 1024;

/** Proves that no byte of a request left this machine. */
export class Unsent extends Error {}

/** A way to the server. What a program says on standard error goes to `complaints`. */
export function transportFor(resource: ResourceOf<'mcp'>, home: string, complaints: Capture): Transport {
  const { command, args, cwd = home, url = '', headers } = resource;
  if (command === undefined) {
    // "follow" leaves redirects to our fetch, which follows none; otherwise the SDK would post the call again.
    return new HttpTransport(new URL(url), { requestInit: { headers }, fetch: fetchOnce, redirectPolicy: 'follow' });
  }
  // The SDK adds some of the worker's variables, unless they are named with no value.
  const withheld = Object.fromEntries(DEFAULT_INHERITED_ENV_VARS.map((name) => [name, undefined]));
  const env = { ...withheld, PATH: workerPath(), ...resource.env } as Record<string, string>;
  const transport = new StdioClientTransport({ command, args, cwd, env, stderr: 'pipe', maxBufferSize: MESSAGE_BYTES });
  transport.stderr?.on('data', (chunk: Buffer) => complaints.add(chunk));
  return transport;
}

/** Ends a request when its stream ends, where the SDK would wait out the time-out. After an answer that is ignored. */
class HttpTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport['send']>): Promise<void> {
    if (!isJSONRPCRequest(message)) return super.send(message, options);
    const error = { code: INTERNAL_ERROR, message: 'the stream ended with no answer' };
    const onRequestStreamEnd = (): void => this.onmessage?.({ jsonrpc: '2.0', id: message.id, error });
    return super.send(message, { ...options, onRequestStreamEnd });
  }
}

/**
 * Node's own fetch posts again after a 421, and cannot say whether a request that failed had left. The session is kept,
 * but each request has a socket of its own, so that a server's idle time-out never makes a try unknown.
 */
const fetchOnce: FetchLike = (address, { method, headers, body, signal } = {}) =>
  new Promise((resolve, reject) => {
    const url = new URL(address);
    const [{ request }, ready] = url.protocol === 'https:' ? [https, 'secureConnect'] : [http, 'connect'];
    const options = { method, headers: Object.fromEntries(new Headers(headers)), signal: signal ?? undefined };
    let connected = false;
    request(url, { ...options, agent: false })
      .on('socket', (socket) => socket.once(ready, () => (connected = true)))
      .on('response', (incoming) => resolve(Promise.resolve(incoming).then(responseOf)))
      .on('error', (error) => reject(connected ? error : new Unsent(messageOf(error).trim() || String(codeOf(error)))))
      .end(body as string | undefined);
  });

function responseOf(incoming: http.IncomingMessage): Response {
  const { statusCode: status = 0 } = incoming;
  const headers = Object.entries(incoming.headers).map(([name, value]): [string, string] => [name, String(value)]);
  if (![204, 205, 304].includes(status))
    return new Response(ReadableStream.from(chunksOf(incoming)), { status, headers });
  incoming.resume();
  return new Response(null, { status, headers });
}

async function* chunksOf(body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  let room = MESSAGE_BYTES;
  for await (const chunk of body) {
    if ((room -= chunk.length) < 0) throw new Error(`the answer is longer than ${MESSAGE_BYTES} bytes`);
    yield chunk;
  }
}
