import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { mcp } from '../../activities/executors/mcp.js';
import { workerPath } from '../../activities/executors/program.js';
import { jsonBytes } from '../../domain/json.js';
import { limits } from '../../domain/limits.js';
import { toolNamed, upstreamIn } from '../support/mcp-upstream.js';
import { callOf, detailsOf, identity, newFolder, run, SECRET } from './call.js';

const call = (resource, args = {}, target = 'mail:send') =>
  callOf({ [target.split(':')[0]]: resource }, 'mcp.call', target, args);
afterAll(() => mcp.close());

/** Runs a call, and says how many deliveries it made. */
async function counted(upstream, resource, args) {
  const before = upstream.calls().length;
  return { ...(await run(mcp, call(resource, args))), deliveries: upstream.calls().length - before };
}

describe('a server on standard input and output', () => {
  const tools = [toolNamed('a'), toolNamed('peek', { annotations: { readOnlyHint: true } }), toolNamed('send')];
  const upstream = upstreamIn(newFolder(), tools);
  const resource = { ...upstream.resource, env: { MAIL_TOKEN: SECRET, STAGE: 'test' } };

  test('gets the arguments and the identity, over one kept connection', async () => {
    expect(await run(mcp, call(resource, { text: 'hi' }))).toEqual({
      state: 'succeeded',
      result: { content: [{ type: 'text', text: 'hi' }], structuredContent: { said: 'hi' } },
    });
    await run(mcp, call(resource));
    const [first, second] = upstream.calls();
    expect(first).toMatchObject({ name: 'send', arguments: { text: 'hi' }, pid: second.pid });
    expect(first._meta).toEqual({ 'countersign/ref': 'r/t/k', 'countersign/try': 1, 'countersign/receipt': 'a.b.c' });
  });

  test('gets only its configured environment and PATH, and cannot echo a secret', async () => {
    const { result } = await run(mcp, call(resource, { then: 'env' }));
    expect(JSON.parse(result.structuredContent.said)).toEqual({
      MAIL_TOKEN: '[secret]',
      STAGE: 'test',
      PATH: workerPath(),
    });
  });

  test.each([
    [{ then: 'refuse' }, 'failed'],
    [{ then: 'throw', code: -32602 }, 'failed'],
    [{ then: 'throw', code: -32603 }, 'unknown'],
    [{ then: 'stray' }, 'succeeded'],
  ])('answering %j makes the try %s, after one delivery', async (args, state) => {
    expect(await counted(upstream, resource, args)).toMatchObject({ state, deliveries: 1 });
  });

  test('that outlasts the time-out leaves the try unknown', async () => {
    const prepared = await mcp.prepare(call(resource));
    const effect = await mcp.send(call({ ...resource, timeout: '100ms' }, { then: 'hang' }), prepared, identity);
    expect(effect).toMatchObject({ state: 'unknown', reason: expect.stringContaining('timed out') });
  });

  test('has a long result cut, and says what was lost', async () => {
    const { state, result } = await run(mcp, call(resource, { text: 'é"\n', times: 600_000 }));
    expect([state, result._meta]).toEqual(['succeeded', { 'countersign/truncated': ['structuredContent', 'content'] }]);
    expect(new Set(result.content[0].text)).toEqual(new Set([...`é"\n…`]));
    expect(jsonBytes(result)).toBeLessThanOrEqual(limits.responseBytes);
    expect(jsonBytes(result)).toBeGreaterThan(limits.responseBytes / 2);
  });

  test('has a tool counted as a read only where the configuration says so', async () => {
    const isRead = async (more, tool) => (await mcp.prepare(call({ ...resource, ...more }, {}, `mail:${tool}`))).read;
    expect(await isRead({}, 'peek')).toBe(false);
    expect(await isRead({ trustAnnotations: true }, 'peek')).toBe(true);
    expect(await isRead({ trustAnnotations: true }, 'send')).toBe(false);
    expect(await isRead({ reads: ['se*'] }, 'send')).toBe(true);
  });

  test('is asked for no tool that it lacks', async () => {
    await expect(mcp.prepare(call(resource, {}, 'mail:sned'))).rejects.toMatchObject({
      code: 'invalid_input',
      message: '"mail" has no tool "sned"',
      help: 'Did you mean "send"?',
    });
  });

  test('that exits is started again, and is sent nothing if the definition has changed by then', async () => {
    const prepared = await mcp.prepare(call(resource));
    expect((await detailsOf(prepared)).summary).toContain('The tool send.');
    expect(await counted(upstream, resource, { then: 'exit' })).toMatchObject({ state: 'unknown', deliveries: 1 });
    upstream.offer([toolNamed('send', { description: 'Now it also deletes.' })]);
    const before = upstream.calls().length;
    expect(await mcp.send(call(resource), prepared, identity)).toMatchObject({ state: 'stale' });
    expect(upstream.calls()).toHaveLength(before);
    expect((await mcp.prepare(call(resource))).observed).not.toEqual(prepared.observed);
  });

  test('may speak only the 2026 revision', async () => {
    const modern = { ...upstream.resource, args: [...upstream.resource.args, 'stdio-2026'] };
    expect(await counted(upstream, modern, {})).toMatchObject({ state: 'succeeded', deliveries: 1 });
  });

  test('that cannot start has its own complaint shown', async () => {
    await expect(mcp.prepare(call({ ...resource, args: ['missing.js'] }))).rejects.toMatchObject({
      code: 'unavailable',
      message: expect.stringMatching(/^the MCP server "mail" did not list its tools: .*Cannot find module/),
    });
    await expect(mcp.prepare(call({ type: 'mcp', command: './missing' }))).rejects.toThrow('ENOENT');
  });
});

describe.each(['http-sessions', 'http-2026'])('a server on %s', (mode) => {
  const upstream = upstreamIn(newFolder());
  let server, resource;
  beforeAll(async () => {
    server = await upstream.listen(mode);
    resource = { type: 'mcp', url: server.url, headers: { Authorization: `Bearer ${SECRET}` } };
  });
  afterAll(() => server.stop());

  test('gets the configured headers', async () => {
    expect(await counted(upstream, resource, {})).toMatchObject({ state: 'succeeded', deliveries: 1 });
    expect(upstream.calls()[0].authorization).toBe(`Bearer ${SECRET}`);
  });

  test.each([
    [{ status: 307 }, 'failed'],
    [{ status: 401 }, 'failed'],
    [{ status: 421 }, 'failed'],
    [{ status: 502 }, 'unknown'],
    [{ then: 'throw', code: -32020 }, 'failed'],
    ...(mode === 'http-2026' ? [[{ then: 'ask' }, 'failed']] : []),
  ])('answering %j makes the try %s, and the call is not made again', async (args, state) => {
    expect(await counted(upstream, resource, args)).toMatchObject({ state, deliveries: 1 });
  });

  test('leaves a try unknown when it dies, is proven unsent to while it is down, and is found when it is back', async () => {
    const prepared = await mcp.prepare(call(resource));
    const effect = await counted(upstream, { ...resource, timeout: '1h' }, { then: 'exit' });
    expect(effect).toMatchObject({ state: 'unknown', deliveries: 1 });
    await server.exited;
    expect(await mcp.send(call(resource), prepared, identity)).toMatchObject({ state: 'not_run' });
    server = await upstream.listen(mode, server.port);
    expect(await counted(upstream, resource, {})).toMatchObject({ state: 'succeeded', deliveries: 1 });
  });
});
