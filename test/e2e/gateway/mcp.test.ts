import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, jest, test } from '@jest/globals';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as OldStdio } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport as OldHttp } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ToolListChangedNotificationSchema } from '@modelcontextprotocol/sdk/types.js';
import { startGateway } from '../../../gateway/server.js';
import { issueToken } from '../../../home/tokens.js';
import { toolNamed, toolsOnSdk, upstreamIn } from '../../support/mcp-upstream.js';
import { BIN, cleanEnv, eventually, startStack } from '../../support/stack.js';

const SECRET = 'mail-7c1e90b2f4';
const TOOLS = [
  toolNamed('send', { title: 'Send', annotations: { destructiveHint: false, openWorldHint: true } }),
  toolNamed('peek', { annotations: { readOnlyHint: true } }),
  toolNamed('draft'),
  toolNamed('purge', { _meta: { 'example/tier': 2 } }),
  toolNamed('a__b.c'),
];
const reference = (name, ...args) => ({
  type: 'mcp',
  command: 'node',
  args: [resolve(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
});

let stack, gateway, mail, shared;
const clients = [];
beforeAll(async () => {
  stack = await startStack({
    // Only the worker has it: the gateway runs in this process.
    env: { MAIL_TOKEN: SECRET },
    config({ dir }) {
      mail ??= upstreamIn(join(dir, 'mail'), TOOLS);
      mkdirSync((shared = join(dir, 'shared')), { recursive: true });
      return {
        default: 'approval',
        roles: { writer: { can: ['act'], tools: ['file.write', 'http.*'], scope: ['app:**'] } },
        resources: {
          mail: { ...mail.resource, env: { TOKEN: '${MAIL_TOKEN}' }, trustAnnotations: true },
          fs: { ...reference('filesystem', shared), trustAnnotations: true },
          every: { ...reference('everything', 'stdio'), reads: ['get-*', 'echo'] },
          gone: { type: 'mcp', command: './missing' },
        },
        rules: [
          { id: 'own', target: '{app,api}:**', decision: 'allow' },
          { id: 'drafts', target: 'mail:draft', decision: 'allow' },
          { id: 'shared', target: 'fs:write_file', decision: 'allow' },
          { id: 'keep', target: 'mail:purge', decision: 'deny', message: 'mail is kept' },
        ],
      };
    },
  });
  gateway = await startGateway({ home: stack.home, port: 0, env: stack.env });
});
afterAll(async () => {
  await Promise.all(clients.map((client) => client.close()));
  await gateway?.stop();
  await stack?.stop();
});

const tokenOf = (name, scopes) => issueToken(stack.home, name, { scopes }).token;
const mailTask = () => stack.task({ scope: ['mail:**', 'app:**', 'api:**'] });
const textOf = ({ content }) => content.map(({ text }) => text).join('\n');
const refOf = ({ _meta }) => _meta['countersign/ref'];
const stateOf = ({ _meta }) => _meta['countersign/state'];

/** One of the official clients, which has listed the tools, and so checks each answer against their output schemas. */
async function connect(task, { sdk = 2, via = 'http', as = 'agent', wait = '0', scopes, url = gateway.url } = {}) {
  const info = { name: 'test', version: '1.0.0' };
  const client = sdk === 2 ? new Client(info, { versionNegotiation: { mode: 'auto' } }) : new OldClient(info);
  const token = tokenOf(as, scopes);
  const remote = { COUNTERSIGN_URL: gateway.url, COUNTERSIGN_TOKEN: token, COUNTERSIGN_HOME: join(stack.dir, 'none') };
  await client.connect(
    via === 'http'
      ? new (sdk === 2 ? StreamableHTTPClientTransport : OldHttp)(
          new URL(`${url}/mcp/${task}${wait ? `?wait=${wait}` : ''}`),
          { requestInit: { headers: { authorization: `Bearer ${token}` } } },
        )
      : new (sdk === 2 ? StdioClientTransport : OldStdio)({
          command: process.execPath,
          args: [BIN, 'mcp', '--task', task, '--wait', wait, ...(via === 'stdio' ? ['--as', as] : [])],
          env: cleanEnv(via === 'stdio' ? { COUNTERSIGN_HOME: stack.home } : remote),
        }),
  );
  clients.push(client);
  const { tools } = await client.listTools();
  const call = (name, args = {}, _meta) => client.callTool({ name, arguments: args, _meta });
  return { client, tools, names: tools.map(({ name }) => name), call };
}

async function approve(ref) {
  const { digest } = await stack.as('manager').show({ ref });
  return stack.as('manager').approve({ ref, digest, wait: '30s' });
}

// Begun first and judged last, so that its wait costs the file no time.
let unattended;
test('a call that needs a manager is held open by default', async () => {
  const { client } = await connect(await stack.task({ scope: ['mail:send'] }), { wait: '' });
  const task = await mailTask();
  unattended = client.callTool({ name: 'mail__send', arguments: { text: 'unattended' } }).catch((error) => error);
  const answer = (await connect(task, { wait: '' })).call('mail__send', { text: 'attended' });
  const { ref } = await eventually(async () =>
    (await stack.as('lead').showTask({ task })).actions.find((one) => one.digest),
  );
  await approve(ref);
  expect(await answer).toMatchObject({ structuredContent: { said: 'attended' } });
});

describe.each([
  [1, 'http'],
  [2, 'http'],
  [1, 'stdio'],
  [2, 'stdio'],
  [1, 'stdio with a token and no home'],
])('the %i.x client over %s', (sdk, via) => {
  test('drives the reference servers, and gets the real result of a call that had to wait', async () => {
    const { client, call, names } = await connect(await stack.task({ scope: ['fs:**', 'every:**'] }), { sdk, via });
    if (sdk === 2) expect(client.getNegotiatedProtocolVersion()).toBe('2026-07-28');
    expect(names).toEqual(expect.arrayContaining(['fs__write_file', 'every__echo', 'show_task']));
    const path = join(shared, `${sdk}-${via}.txt`);
    expect(stateOf(await call('fs__write_file', { path, content: 'one' }))).toBe('succeeded');
    expect((await call('fs__read_text_file', { path })).structuredContent).toEqual({ content: 'one' });
    expect(textOf(await call('every__get-sum', { a: 2, b: 3 }))).toBe('The sum of 2 and 3 is 5.');
    expect((await call('every__get-tiny-image')).content).toContainEqual(expect.objectContaining({ type: 'image' }));
    expect(await call('fs__read_text_file', { path: `${path}.not` })).toMatchObject({ isError: true });

    const move = () => call('fs__move_file', { source: path, destination: `${path}.moved` });
    const waiting = await move();
    expect(textOf(waiting)).toContain(`Waiting, not run: ${refOf(waiting)}`);
    expect(existsSync(path)).toBe(true);
    await approve(refOf(waiting));
    expect((await move()).structuredContent.content).toContain('Successfully moved');
    expect(readFileSync(`${path}.moved`, 'utf8')).toBe('one');
    await client.close();
  });
});

const waitingIn = (task) =>
  eventually(async () => (await stack.as('lead').showTask({ task })).actions.find((one) => one.digest));
const abandonedOf = async (ref) => (await stack.as('manager').show({ ref })).abandoned;

test.each([
  [1, 'http'],
  [2, 'http'],
  [2, 'stdio'],
  [1, 'stdio with a token and no home'],
])('a call that the %i.x client cancels over %s stays, marked until it is made again', async (sdk, via) => {
  const task = await mailTask();
  const { client, call } = await connect(task, { sdk, via, wait: '15s' });
  const stop = new AbortController();
  const [params, options] = [{ name: 'mail__send', arguments: { text: task } }, { signal: stop.signal }];
  const cancelled = client.callTool(params, ...(sdk === 1 ? [undefined, options] : [options])).catch(() => undefined);
  const { ref } = await waitingIn(task);
  stop.abort('the user pressed Escape');
  await cancelled;
  // A client of 2026 cancels over HTTP by hanging up, and so gives no reason.
  const reason = sdk === 2 && via === 'http' ? undefined : 'the user pressed Escape';
  expect((await eventually(() => abandonedOf(ref))).reason).toBe(reason);
  expect((await call(params.name, params.arguments))._meta).toMatchObject({
    'countersign/ref': ref,
    'countersign/state': 'waiting',
  });
  expect(await abandonedOf(ref)).toBeFalsy();
  await client.close();
});

test('a call that a stopping gateway cuts off is not marked as cancelled', async () => {
  const [task, other] = [await mailTask(), await startGateway({ home: stack.home, port: 0, env: stack.env })];
  const { call } = await connect(task, { wait: '15s', url: other.url });
  const cut = call('mail__send', { text: task }).catch(() => undefined);
  const { ref } = await waitingIn(task);
  await Promise.all([other.stop(), cut]);
  expect(await abandonedOf(ref)).toBeFalsy();
});

test.each(['a home', 'a token'])(
  'with %s, the requests in flight are dealt with when the input closes',
  async (has) => {
    const task = await mailTask();
    const env =
      has === 'a home' ? stack.env : cleanEnv({ COUNTERSIGN_URL: gateway.url, COUNTERSIGN_TOKEN: tokenOf('agent') });
    const child = spawn(process.execPath, [BIN, 'mcp', '--task', task, '--as', 'agent'], { env });
    const [output, exited] = [text(child.stdout), once(child, 'exit')];
    const rows = (...messages) => messages.map((message) => JSON.stringify({ jsonrpc: '2.0', ...message })).join('\n');
    const hello = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'pipe', version: '1' } };
    const calling = (id, name, args) => ({ id, method: 'tools/call', params: { name, arguments: args } });
    child.stdin.write(
      `${rows({ id: 0, method: 'initialize', params: hello }, calling(1, 'mail__send', { text: task }))}\n`,
    );
    const { ref } = await waitingIn(task);
    child.stdin.end(
      rows(
        { method: 'notifications/cancelled', params: { requestId: 1 } },
        { id: 2, method: 'tools/list' },
        calling(3, 'mail__draft', { text: 'x', times: 200_000 }),
      ),
    );
    const answers = (await output)
      .trim()
      .split('\n')
      .map((row) => JSON.parse(row))
      .filter((one) => 'id' in one);
    expect(answers.map(({ id }) => id).sort()).toEqual([0, 2, 3]);
    expect(answers.find(({ id }) => id === 3).result.structuredContent.said).toHaveLength(200_000);
    expect(await exited).toEqual([0, null]);
    await eventually(() => abandonedOf(ref));
  },
);

test('twenty repeats of a waiting call make one request and one delivery', async () => {
  const task = await mailTask();
  const { call } = await connect(task);
  const send = () => call('mail__send', { text: 'once', key: 'its own' });
  const answers = await Promise.all(Array.from({ length: 20 }, send));
  const ref = refOf(answers[0]);
  expect(answers.map((answer) => [refOf(answer), stateOf(answer)])).toEqual(Array(20).fill([ref, 'waiting']));
  const inbox = async () => (await stack.as('manager').inbox()).filter((item) => item.ref.startsWith(`${task}/`));
  await eventually(async () => (await inbox()).length);
  expect(await inbox()).toMatchObject([{ ref }]);

  await approve(ref);
  const joined = await send();
  expect(joined).toMatchObject({ structuredContent: { said: 'once' }, _meta: { 'countersign/joined': true } });
  expect(textOf(joined)).toMatch(/joined .* To really repeat it, call mcp_call with target "mail:send"/);
  expect((await call('show_action', { ref })).structuredContent).toEqual({ said: 'once' });
  expect(mail.calls().filter((one) => one.arguments.text === 'once')).toMatchObject([
    { arguments: { key: 'its own' } },
  ]);
});

test('without keys, writing A, B and A leaves A', async () => {
  const { call } = await connect(await mailTask());
  const refs = [];
  for (const content of ['A', 'B', 'A', 'A'])
    refs.push(refOf(await call('file_write', { target: 'app:aba', content })));
  expect(readFileSync(join(stack.app, 'aba'), 'utf8')).toBe('A');
  expect(refs.map((ref) => refs.indexOf(ref))).toEqual([0, 1, 2, 2]);
});

test('a key really repeats a call, once for each key', async () => {
  const task = await mailTask();
  const { call } = await connect(task);
  const args = { text: 'keyed' };
  await call('mail__draft', args);
  expect(refOf(await call('mcp_call', { target: 'mail:draft', args, key: 'k1' }))).toBe(`${task}/k1`);
  expect(refOf(await call('mail__draft', args, { 'countersign/key': 'k1' }))).toBe(`${task}/k1`);
  expect(mail.calls().filter((one) => one.arguments.text === 'keyed')).toHaveLength(2);
  expect(textOf(await call('mail__draft', {}, { 'countersign/key': 'k1' }))).toMatch(/^Error \(key_conflict\)/);
});

test('reads are allowed by default, never joined and never left unknown', async () => {
  const { call } = await connect(await mailTask());
  const peek = () => call('mail__peek');
  const get = () => call('http_request', { target: 'api:/thing', method: 'get' });
  const answers = await Promise.all([peek(), peek(), get(), get()]);
  expect(answers.map(stateOf)).toEqual(Array(4).fill('succeeded'));
  expect(new Set(answers.map(refOf)).size).toBe(4);
  expect(stateOf(await call('mail__peek', { then: 'throw', code: -32603 }))).toBe('failed');
});

test("a server's secret, which the gateway does not have, reaches the server and not the agent", async () => {
  const answer = await (await connect(await mailTask())).call('mail__peek', { then: 'env' });
  expect(JSON.parse(answer.structuredContent.said).TOKEN).toBe('[secret]');
});

test('a result that was cut still passes the client, and says that the call succeeded', async () => {
  const { call } = await connect(await mailTask(), { sdk: 1 });
  const { content } = await call('mail__draft', { text: 'x', times: 600_000 });
  expect(content[0].text).toHaveLength(600_000);
  expect(content[1].text).toMatch(/^Succeeded: .* cut/);
});

test('denials and rejections give their reason, and say not to go round it', async () => {
  const { call } = await connect(await mailTask());
  expect(textOf(await call('mail__purge'))).toMatch(/^Denied, not run: .*mail is kept \[keep\].*another way/);
  expect(textOf(await call('every__echo', { message: 'hidden' }))).toMatch(/^Denied, not run: .*\[out-of-scope\]/);
  const ref = refOf(await call('mail__send'));
  await stack.as('manager').reject({ ref, reason: 'wrong list' });
  expect(textOf(await call('mail__send'))).toMatch(/^Rejected by a person, not run: .*wrong list.*Do not ask/);
  expect(mail.calls(ref)).toEqual([]);
});

test('bad input is refused in words', async () => {
  const { call } = await connect(await mailTask());
  expect(textOf(await call('file_write', { target: 'app:a', contents: '' }))).toMatch(
    /invalid_input.*Did you mean "content"/,
  );
  expect(textOf(await call('file_write', { content: '' }))).toMatch(/invalid_input.*target: is missing/);
  expect(textOf(await call('mail__sned'))).toMatch(/"mail" has no tool "sned". Did you mean "send"/);
  await expect(call('file.write')).rejects.toThrow('there is no tool "file.write". Did you mean "file_write"?');
  expect(await stack.cli(['mcp', '--task', 'r1'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('"r1" is not'),
  });
  expect(await stack.cli(['mcp', '--task', 'r/t'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('--as NAME'),
  });
});

test('the list hides what the role and the task can never use', async () => {
  const reading = ['show_action', 'show_task', 'ready_tasks', 'show_requirement'];
  const working = [...reading, 'cancel_action', 'report_task', 'ask_owner', 'add_subtask'];
  const task = await stack.task({ scope: ['mail:{send,peek}'] });
  expect((await connect(task)).names.sort()).toEqual([...working, 'mcp_call', 'mail__send', 'mail__peek'].sort());

  stack.as('writer', 'writer');
  expect((await connect(task, { as: 'writer' })).names).toEqual(reading);
  const { names, tools } = await connect(await stack.task({ assignee: 'writer', scope: ['app:src/**', 'api:**'] }), {
    as: 'writer',
  });
  expect(names.sort()).toEqual([...working, 'file_write'].sort());
  expect(tools[0]).toMatchObject({
    description: expect.stringContaining('app:src/**'),
    inputSchema: { required: ['target', 'content'] },
  });

  const managing = (await connect(task, { as: 'manager' })).names;
  expect(managing).toEqual(expect.arrayContaining(['accept_task', 'add_task', 'close_requirement']));
  expect(managing.filter((name) => /approve|reject|settle|retry|[^a-z_]/.test(name))).toEqual([]);
});

test('a server that cannot start costs the list only its own tools, and the log and its calls say why', async () => {
  const log = jest.spyOn(console, 'error').mockImplementation(() => undefined);
  const { names, call } = await connect(await stack.task({ scope: ['mail:send', 'gone:**'] }));
  expect(names.filter((name) => name.includes('__'))).toEqual(['mail__send']);
  const why = expect.stringContaining('"gone" did not list its tools: spawn ./missing ENOENT');
  expect(log).toHaveBeenCalledWith(why);
  log.mockRestore();
  expect(textOf(await call('gone__send'))).toEqual(why);
});

test('a lead and an agent take a requirement from its opening to its close', async () => {
  const done = async (who, name, args) => {
    const answer = await who.call(name, args);
    expect(answer.isError ? textOf(answer) : '').toBe('');
    return answer.structuredContent;
  };
  const lead = await connect('whole/t', { as: 'lead' });
  await done(lead, 'open_requirement', { goal: 'ship it' });
  await done(lead, 'add_task', { task: 't', goal: 'write it', assignee: 'agent', scope: ['app:**'] });
  const agent = await connect('whole/t');
  await eventually(async () => (await done(agent, 'ready_tasks')).items.some(({ ref }) => ref === 'whole/t'));
  await done(agent, 'ask_owner', { question: 'which file?' });
  await done(lead, 'answer_question', { answer: 'whole.txt' });
  expect(await done(agent, 'show_task')).toMatchObject({ question: { answer: 'whole.txt' } });
  const part = { task: 'part', goal: 'check it', assignee: 'lead', scope: ['app:whole.txt'] };
  expect(await done(agent, 'add_subtask', part)).toMatchObject({ parent: 't', owner: 'agent' });
  expect((await agent.client.listTools()).tools.map(({ name }) => name)).toContain('cancel_task');
  await done(agent, 'cancel_task', { task: 'part' });

  const { ref } = await done(agent, 'file_write', { target: 'app:whole.txt', content: 'all' });
  await done(agent, 'report_task', { summary: 'written' });
  await done(lead, 'rework_task', { reason: 'cite it' });
  await done(lead, 'revise_task', { goal: 'write it and cite it' });
  await done(agent, 'report_task', { summary: 'written and cited', cite: [ref] });
  expect(textOf(await agent.call('accept_task'))).toMatch(/^Error \(forbidden\): agent may not review their own work/);
  await done(lead, 'accept_task', { report: 2 });
  expect(await done(lead, 'show_requirement')).toMatchObject({ done: true });
  expect(await done(lead, 'close_requirement')).toMatchObject({ closedAt: expect.any(String) });
});

test('a token with too few scopes is challenged for those that the arguments need', async () => {
  const task = await mailTask();
  const scopes = ['act:file.*:app'];
  const post = (headers, params) =>
    fetch(`${gateway.url}/mcp/${task}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream', ...headers },
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params }),
    });
  const copy = { name: 'file_copy', arguments: { target: 'app:to', from: 'vault:from' } };
  expect((await post({}, copy)).status).toBe(401);
  const refused = await post({ authorization: `Bearer ${tokenOf('agent', scopes)}` }, copy);
  const metadata = `${gateway.url}/.well-known/oauth-protected-resource/mcp/${task}`;
  expect([refused.status, refused.headers.get('www-authenticate')]).toEqual([
    403,
    `Bearer error="insufficient_scope", scope="act:file.copy:app act:file.copy:vault", resource_metadata="${metadata}"`,
  ]);
  expect(await (await fetch(metadata)).json()).toMatchObject({ resource: `${gateway.url}/mcp/${task}` });

  const { call } = await connect(task, { scopes });
  expect(stateOf(await call('file_write', { target: 'app:scoped', content: '' }))).toBe('succeeded');
  await expect(call('mail__draft', { text: 'scoped' })).rejects.toMatchObject({ requiredScope: 'act:mcp.call:mail' });
  const relayed = await connect(task, { sdk: 1, via: 'token', scopes });
  expect(textOf(await relayed.call('mail__draft', { text: 'scoped' }))).toMatch(/forbidden.*act:mcp\.call:mail/);
  expect(mail.calls().filter((one) => one.arguments.text === 'scoped')).toEqual([]);
});

test('a server that records a call and exits leaves it unknown, and a retry sends try 2 under the same ref', async () => {
  const { call } = await connect(await mailTask());
  mail.crashes(true);
  const lost = await call('mail__draft', { text: 'lost' });
  mail.crashes(false);
  const ref = refOf(lost);
  expect(textOf(lost)).toMatch(/^Outcome unknown: .*Do not send it again/);
  expect((await call('mail__draft', { text: 'lost' }))._meta).toMatchObject({
    'countersign/ref': ref,
    'countersign/state': 'unknown',
  });
  expect(mail.calls(ref)).toHaveLength(1);

  await stack.as('operator').settle({ ref, try: 1, outcome: 'not_run', note: 'no draft is there' });
  expect(mail.calls(ref)).toHaveLength(1);
  await stack.as('manager').retry({ ref, try: 2 });
  expect((await call('show_action', { ref })).structuredContent).toEqual({ said: 'lost' });
  expect(mail.calls(ref).map(({ _meta }) => _meta['countersign/try'])).toEqual([1, 2]);
});

test('clients see every page of tools unchanged, and then the changed list, which makes an approval stale', async () => {
  const prefixed = (tools) => tools.map((tool) => ({ ...tool, name: `mail__${tool.name}` }));
  const listed = async ({ client }) => (await client.listTools()).tools.filter(({ name }) => name.includes('__'));
  const task = await mailTask();
  const [old, current] = [await connect(task, { sdk: 1, via: 'stdio' }), await connect(task)];
  for (const one of [old, current]) expect(await listed(one)).toEqual(prefixed(TOOLS));
  const ref = refOf(await current.call('mail__send', { text: 'before' }));

  const changed = [{ ...TOOLS[0], description: 'Sends to everyone.' }, ...TOOLS.slice(1), toolNamed('new')];
  mail.offer(changed);
  const told = new Promise((resolve) => old.client.setNotificationHandler(ToolListChangedNotificationSchema, resolve));
  expect(stateOf(await old.call('mail__a__b.c'))).toBe('waiting');
  await told;
  expect(await approve(ref)).toMatchObject({ state: 'stale', reason: expect.stringContaining('definition') });
  expect(mail.calls(ref)).toEqual([]);
  for (const one of [old, current]) expect(await listed(one)).toEqual(prefixed(changed));
});

test('a held call that nobody approves is answered as waiting before the client gives up', async () => {
  expect(textOf(await unattended)).toMatch(/^Waiting, not run: r1\/t\/.*countersign approve r1\/t\/.*show_action/);
});

test('a tool that broke its output schema can be settled, and until then the same call under a new key waits', async () => {
  stack.configure({ resources: { sdk: toolsOnSdk(1) }, rules: [{ id: 'all', target: 'sdk:**', decision: 'allow' }] });
  const { call } = await connect(await stack.task({ scope: ['sdk:**'] }));
  const first = await call('sdk__wrong_output');
  expect(textOf(first)).toMatch(/^Outcome unknown: .*Output validation error/s);
  expect(stateOf(await call('mcp_call', { target: 'sdk:wrong_output', key: 'again' }))).toBe('waiting');
  await stack.as('operator').settle({ ref: refOf(first), try: 1, outcome: 'ok', note: 'it is there' });
  expect(textOf(await call('show_action', { ref: refOf(first) }))).toContain('Succeeded');
});

test("a resource's outcomes overrule a server, and the agent is told", async () => {
  const outcomes = [
    {
      when: 'result.?isError.orValue(false) && result.content.exists(c, c.type == "text" && c.text.contains("mailbox"))',
      is: 'unknown',
    },
    { when: 'has(result.error) && result.error.code == 4290', is: 'not_run' },
    { when: 'result.content[0].text == "bounced"', is: 'failed' },
  ];
  stack.configure({ resources: { mail: { ...mail.resource, outcomes } } });
  const { call } = await connect(await mailTask());
  const bounced = await call('mail__draft', { text: 'bounced' });
  expect([bounced.isError, textOf(bounced)]).toEqual([true, expect.stringContaining('Failed: ')]);
  expect(stateOf(await call('mail__draft', { then: 'throw', code: 4290 }))).toBe('not_run');
  expect(stateOf(await call('mail__draft', { then: 'refuse' }))).toBe('unknown');
});

describe('a server with odd tools', () => {
  const objectOf = (properties) => ({ type: 'object', properties });
  beforeAll(() => {
    const { resource } = upstreamIn(join(stack.dir, 'odd'), [
      { name: 'bare' },
      toolNamed('listy', { outputSchema: { type: 'array' } }),
      toolNamed('loose', { inputSchema: objectOf({ any: true }), outputSchema: objectOf({ a: { $ref: '#/none' } }) }),
      toolNamed('typed', { outputSchema: objectOf({ id: { type: 'integer' } }) }),
    ]);
    stack.configure({ resources: { odd: { ...resource, reads: ['*'] } } });
  });

  test.each([1, 2])('gives the %i.x client the sound ones, and the digits of a large id', async (sdk) => {
    const { names, call } = await connect(await stack.task({ scope: ['odd:**'] }), { sdk });
    expect(names).toEqual(expect.arrayContaining(['odd__loose', 'odd__typed']));
    expect(textOf(await call('odd__bare'))).toContain('left out: inputSchema is missing');
    expect((await call('odd__loose', { then: 'id' })).structuredContent.id).toBe('9007199254740993');
    expect(textOf(await call('odd__typed', { then: 'id' }))).toMatch(/^Succeeded: .*"id":"9007199254740993"/);
    expect(textOf(await call('odd__loose', { id: 2 ** 53 }))).toMatch(/invalid_input.*Send it as a string/);
  });

  test('has doctor name what is left out', async () => {
    const { checks } = JSON.parse((await stack.cli(['doctor', '--json'])).stdout);
    expect(checks.find(({ check }) => check === 'mcp')).toMatchObject({
      state: 'warning',
      message: expect.stringContaining('the tool "bare" of "odd" is left out: inputSchema is missing'),
    });
  });
});

test('a resource with a task queue is listed and called by the workers of that queue', async () => {
  const far = upstreamIn(join(stack.dir, 'far'));
  stack.configure({ resources: { far: { ...far.resource, env: { A: '${FAR}' }, taskQueue: 'far', reads: ['*'] } } });
  const worker = spawn(process.execPath, [BIN, 'worker', '--task-queue', 'far'], {
    env: { ...stack.env, FAR: 'only there' },
  });
  const exited = once(worker, 'exit');
  try {
    await once(worker.stdout, 'data');
    const { names, call } = await connect(await stack.task({ scope: ['far:**'] }));
    expect(names).toContain('far__send');
    expect(stateOf(await call('far__send'))).toBe('succeeded');
  } finally {
    worker.kill('SIGKILL');
    await exited;
  }
});
