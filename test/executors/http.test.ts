import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { http } from '../../activities/executors/http.js';
import { limits } from '../../domain/limits.js';
import { startReceiver } from '../support/receiver.js';
import { callOf, identity, run, SECRET } from './call.js';

let receiver;
const servers = [];
beforeAll(async () => (receiver = await startReceiver()));
afterAll(() => receiver.stop());
afterEach(() => servers.splice(0).forEach((server) => server.close().closeAllConnections()));

function call(path, args = {}, settings = {}, options = {}) {
  const api = { type: 'http', url: receiver.url, headers: { Authorization: `Bearer ${SECRET}` }, ...settings };
  return callOf({ api }, 'http.request', `api:${path}`, { method: 'POST', ...args }, options);
}

async function serve(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  servers.push(server);
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}

async function answered(body, headers = {}) {
  const { url } = await serve((_, response) => response.writeHead(200, headers).end(body));
  return (await run(http, call('/', {}, { url }))).result;
}

test('a request arrives as it was asked for, below the configured path and with its identity', async () => {
  const args = { query: { q: 'a b&c', n: [1, 2] }, headers: { 'X-Note': 'hi' }, json: { amount: 'é' } };
  const effect = await run(http, call('/refunds', args, { url: `${receiver.url}/v1/` }));
  expect(effect).toMatchObject({ state: 'succeeded', result: { status: 200, body: { ok: true } } });
  expect((await receiver.deliveries()).at(-1)).toMatchObject({
    method: 'POST',
    path: '/v1/refunds?q=a%20b%26c&n=1&n=2',
    body: '{"amount":"é"}',
    ref: 'r/t/k',
    try: 1,
    headers: {
      authorization: `Bearer ${SECRET}`,
      'content-type': 'application/json',
      'idempotency-key': '"abc123"',
      'countersign-receipt': 'a.b.c',
      'x-note': 'hi',
    },
  });
});

test.each([
  ['/', '/hook'],
  ['//other.invalid/x', '/hook/other.invalid/x'],
  ['@other.invalid', '/hook/@other.invalid'],
])('the path %s stays on the configured host', async (path, arrives) => {
  await run(http, call(path, {}, { url: `${receiver.url}/hook` }));
  expect((await receiver.deliveries()).at(-1).path).toBe(arrives);
});

test.each([
  ['POST', '/status/201', 'succeeded'],
  ['POST', '/status/404', 'failed'],
  ['POST', '/status/429', 'not_run'],
  ['POST', '/status/504', 'unknown'],
  ['POST', '/redirect', 'failed'],
  ['POST', '/drop', 'unknown'],
  ['GET', '/status/504', 'failed'],
  ['GET', '/drop', 'failed'],
])('%s %s is delivered once and is %s', async (method, path, state) => {
  const before = (await receiver.deliveries()).length;
  expect((await run(http, call(path, { method }, { notRunOn: [429] }))).state).toBe(state);
  expect(await receiver.deliveries()).toHaveLength(before + 1);
});

test('a time-out is unknown, and so is an answer that breaks off', async () => {
  const effect = await run(http, call('/hang', {}, { timeout: '500ms' }));
  expect(effect).toEqual({ state: 'unknown', reason: 'the answer was lost: timed out after 500 ms' });
  const { url } = await serve((request, response) => response.write('{', () => request.socket.destroy()));
  expect((await run(http, call('/', {}, { url }))).state).toBe('unknown');
});

test('a refused connection and a failed TLS handshake are not_run', async () => {
  const { server, url } = await serve((_, response) => response.end());
  expect((await run(http, call('/', {}, { url: url.replace('http', 'https') }))).state).toBe('not_run');
  await once(server.close(), 'close');
  expect(await run(http, call('/', {}, { url }))).toMatchObject({
    state: 'not_run',
    reason: expect.stringContaining('ECONNREFUSED'),
  });
});

test('a server that closes idle connections causes no unknown try', async () => {
  const { server, url } = await serve((_, response) => response.end());
  for (let round = 0; round < 10; round++) {
    expect((await run(http, call('/', {}, { url }))).state).toBe('succeeded');
    server.closeAllConnections();
  }
});

test.each([
  ...['AUTHORIZATION', 'Host', 'Idempotency_Key', 'Countersign-Try', 'Content-Length', 'Transfer-Encoding'],
  ...['X-HTTP-Method-Override', 'X-Original-URL', 'X-Forwarded-Host', 'Accept-Encoding'],
])('the header %s is refused', async (name) => {
  const refusal = { code: 'invalid_input', message: expect.stringContaining(name.toLowerCase()) };
  await expect(http.prepare(call('/', { headers: { [name]: '1' } }))).rejects.toMatchObject(refusal);
});

test.each([{ query: { _method: 'DELETE' } }, { json: { _method: 'DELETE' } }, { body: 'a=1&%5Fmethod=DELETE' }])(
  'a method hidden in %j is refused',
  (args) => expect(http.prepare(call('/', args))).rejects.toMatchObject({ code: 'invalid_input' }),
);

test('JSON is parsed unless that would change it, and cookies and binary bodies are left out', async () => {
  const json = { 'content-type': 'application/problem+json', etag: '"1"', 'set-cookie': 'session=1' };
  expect(await answered('{"id":1}', json)).toEqual({
    status: 200,
    headers: { 'content-type': 'application/problem+json', etag: '"1"' },
    body: { id: 1 },
  });
  expect((await answered('{"id":12345678901234567891}', json)).body).toBe('{"id":12345678901234567891}');
  expect((await answered('12', { 'content-type': 'text/plain' })).body).toBe('12');
  expect((await answered(Buffer.from([0xe9]), { 'content-type': 'text/plain; charset=latin1' })).body).toBe('é');
  expect(await answered(Buffer.from([1, 0, 2]))).toMatchObject({ body: null, binary: true });
});

test.each([
  ['straddles the cut', 'x'.repeat(limits.responseBytes - 6) + SECRET],
  ['fills the answer', SECRET.repeat(200_000)],
])('a long answer is cut, and shows no part of a secret that %s', async (_, body) => {
  const result = await answered(body);
  expect(result.truncated).toBe(true);
  expect(result.body.length).toBeLessThanOrEqual(limits.responseBytes);
  expect(result.body.includes('tok')).toBe(false);
});

test('a rotated credential leaves the preparation alone, and another address or account does not', async () => {
  const prepare = (url, token, account) => {
    const headers = { Authorization: token, 'X-Signed': token, Account: account };
    const secrets = [token, 'hook-one', 'hook-two'];
    return http.prepare(call('/a', {}, { url: `${receiver.url}/${url}`, headers }, { secrets }));
  };
  const first = await prepare('hook-one', 'first-token', 'test');
  expect(first.resolution.url).toBe(`${receiver.url}/[secret]/a`);
  expect(await prepare('hook-one', 'second-token', 'test')).toEqual(first);
  expect(await prepare('hook-two', 'first-token', 'test')).not.toEqual(first);
  expect(await prepare('hook-one', 'first-token', 'live')).not.toEqual(first);
});

test('only If-Match makes a request conditional', async () => {
  expect((await http.prepare(call('/'))).commit).toEqual({ request: 'immutable' });
  expect((await http.prepare(call('/', { headers: { 'If-Match': '"1"' } }))).commit.target).toBe('conditional');
});

test('the lookup finds a key once it was delivered, and only at the address that was approved', async () => {
  const lookup = { path: '/lookup/{key}' };
  const asked = call('/drop', {}, { lookup });
  const prepared = await http.prepare(asked);
  const fresh = { ...identity, idempotencyKey: 'feed' };
  expect((await http.observe(asked, prepared, fresh)).found).toBe('absent');
  await http.send(asked, prepared, fresh);
  expect(await http.observe(asked, prepared, fresh)).toEqual({
    found: 'present',
    detail: 'GET /lookup/feed answered 200',
  });
  const moved = call('/drop', {}, { lookup, url: `${receiver.url}/v2` });
  expect((await http.observe(moved, prepared, fresh)).found).toBe('unclear');
});
