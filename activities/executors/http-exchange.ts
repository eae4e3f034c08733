import http from 'node:http';
import https from 'node:https';
import { codeOf, messageOf } from '../../domain/fault.js';
import { Capture } from './capture.js';
import { startTimer } from './timer.js';

export interface Outgoing {
  /** Gives the scheme, host and port, and nothing else. */
  origin: URL;
  method: string;
  path: string;
  headers: Record<string, string>;
  body?: string;
  timeoutMs: number;
}

export interface Answer {
  status: number;
  headers: http.IncomingHttpHeaders;
  body: Capture;
}

export interface Lost {
  lost: string;
  /** False proves that no byte of the request left this machine. */
  connected: boolean;
}

// Every request gets a new connection. When a kept one turns out to be closed, nobody can tell whether the receiver
// read the request first, and a harmless idle time-out would become an unknown try. TLS sessions are still resumed.
const plain = { request: http.request, agent: new http.Agent({ keepAlive: false }), ready: 'connect' };
const secure = { request: https.request, agent: new https.Agent({ keepAlive: false }), ready: 'secureConnect' };

/** Sends one request, once, and follows no redirect. */
export function exchange({ origin, method, path, headers, body, timeoutMs }: Outgoing): Promise<Answer | Lost> {
  const { request, agent, ready } = origin.protocol === 'https:' ? secure : plain;
  return new Promise((resolve) => {
    let connected = false;
    let outgoing: http.ClientRequest | undefined;
    const end = (ending: Answer | Lost): void => {
      clearTimeout(timer);
      resolve(ending);
      outgoing?.destroy();
    };
    // An error that gathers several attempts to connect has a code and no message.
    const lose = (error: unknown): void => end({ lost: messageOf(error).trim() || String(codeOf(error)), connected });
    const timer = startTimer(timeoutMs, () => lose(`timed out after ${timeoutMs} ms`));
    try {
      outgoing = request(origin, { method, path, headers, agent }, (incoming) => {
        const answer = { status: incoming.statusCode ?? 0, headers: incoming.headers, body: new Capture() };
        incoming.on('data', (chunk: Buffer) => {
          answer.body.add(chunk);
          if (answer.body.full) end(answer);
        });
        incoming.on('end', () => end(answer));
        incoming.on('error', () => lose(`the connection broke in the middle of a ${answer.status} answer`));
      });
      outgoing.on('socket', (socket) => socket.once(ready, () => (connected = true)));
      outgoing.on('error', lose).end(body);
    } catch (error) {
      lose(error);
    }
  });
}
