import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { request } from 'node:http';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { BIN } from './processes.js';

/** Runs `countersign gateway` in its own process, on a free port. `through` is a command that starts it. */
export async function spawnGateway(env, args = [], through = []) {
  const [program, ...before] = [...through, process.execPath];
  const child = spawn(program, [...before, BIN, 'gateway', '--port', '0', '--json', ...args], {
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  const [line] = await once(createInterface({ input: child.stdout }), 'line');
  const { gateway: url } = JSON.parse(line);
  if (!url) throw new Error(line);

  /** One plain request, a POST if it has a body. Unlike fetch, it can set Host. */
  async function call(path, { token, body, headers = {}, method = body === undefined ? 'GET' : 'POST' } = {}) {
    const sent = request(url + path, {
      method,
      headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers },
    });
    sent.end(typeof body === 'object' && !Buffer.isBuffer(body) ? JSON.stringify(body) : body);
    const [response] = await once(sent, 'response');
    // A refusal can come, and the connection close, while the body is still being written.
    sent.on('error', () => undefined);
    const answer = await text(response);
    const json = /json/.test(response.headers['content-type']) ? JSON.parse(answer) : undefined;
    return { status: response.statusCode, headers: response.headers, text: answer, json };
  }

  return { url, call, stop: async () => (child.kill(), (await exited)[0]) };
}
