import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { signForRef } from '../../../client/signer.js';
import { eventually, startStack } from '../../support/stack.js';

const SECRET = 'sk-test-5f1d0c7a9b';

let stack;
let manager;
beforeAll(async () => {
  stack = await startStack({
    env: { API_TOKEN: SECRET },
    config: ({ app, receiver }) => ({
      resources: {
        api: { type: 'http', url: receiver.url, notRunOn: [429], headers: { Authorization: 'Bearer ${API_TOKEN}' } },
        judged: {
          type: 'http',
          url: receiver.url,
          outcomes: [{ when: 'has(result.body.ok) && result.body.ok', is: 'failed' }],
          lookup: { path: '/lookup/{key}', when: 'result.body.found' },
          settleOnObservation: true,
        },
        ops: {
          type: 'command',
          cwd: app,
          programs: ['sh'],
          outcomes: [{ when: 'result.exitCode != 0', is: 'not_run' }],
        },
        unset: { type: 'http', url: receiver.url, headers: { Authorization: '${NO_SUCH_TOKEN}' } },
      },
      rules: [
        { id: 'large', target: 'api:/form', when: 'args.form.amount > 100', decision: 'deny' },
        { id: 'brief', target: 'api:/flaky/brief', decision: 'approval', ttl: '4s' },
      ],
    }),
  });
  manager = stack.as('manager');
});
afterAll(() => stack.stop());

const sent = ({ ref }) => stack.receiver.deliveries({ ref });
const refusal = (code) => expect.objectContaining({ code });
const settle = ({ ref }, outcome, number = 1) =>
  stack.as('operator').settle({ ref, try: number, outcome, note: 'looked at the receiver' });
const retry = ({ ref }, number = 2, who = manager) => who.retry({ ref, try: number, wait: '60s' });

test.each(['/drop', '/status/504'])('C2: %s leaves it unknown, and repeating adds no delivery', async (path) => {
  const task = await stack.task();
  const action = await stack.post(task, path, { key: 'k' });
  expect(action).toMatchObject({ state: 'unknown', try: 1 });
  expect(await stack.post(task, path, { key: 'k' })).toMatchObject({ state: 'unknown', joined: true });
  expect(await sent(action)).toHaveLength(1);
});

test.each([
  ['/status/422', 'POST', 'failed'],
  ['/status/429', 'POST', 'not_run'],
  ['/drop', 'GET', 'failed'],
])('%s to a %s is %s', async (path, method, state) => {
  expect((await stack.post(await stack.task(), path, { args: { method } })).state).toBe(state);
});

test('C3: a new process that repeats a key gets the stored result, also once the chain has let the action go', async () => {
  const task = await stack.task();
  const first = await stack.post(task, '/plain', { key: 'k' });
  await eventually(async () => (await stack.ledger()).archived(first.ref));
  const again = await stack.cli([
    'act',
    task,
    'http.request',
    'api:plain',
    '--args',
    '{"method":"post"}',
    '--key',
    'k',
    '--as',
    'agent',
    '--json',
  ]);
  expect(again).toMatchObject({ code: 0, json: { state: 'succeeded', result: first.result } });
  await expect(stack.post(task, '/other', { key: 'k' })).rejects.toEqual(refusal('key_conflict'));
  expect(await sent(first)).toHaveLength(1);
});

test.each([
  ['ok', 'succeeded'],
  ['failed', 'failed'],
  ['not_run', 'not_run'],
])('C6: settling as %s records %s and sends nothing', async (outcome, state) => {
  const action = await stack.post(await stack.task(), '/drop');
  await expect(stack.as('operator').settle({ ref: action.ref, try: 1, outcome, note: ' ' })).rejects.toEqual(
    refusal('invalid_input'),
  );
  await expect(settle(action, outcome, 2)).rejects.toEqual(refusal('wrong_try'));
  await expect(stack.as('agent').settle({ ref: action.ref, try: 1, outcome, note: 'trust me' })).rejects.toEqual(
    refusal('forbidden'),
  );
  expect(await settle(action, outcome)).toMatchObject({
    state,
    tries: [{ settlement: { by: 'operator', verified: false } }],
  });
  await expect(settle(action, 'ok')).rejects.toEqual(refusal('wrong_state'));
  expect(await sent(action)).toHaveLength(1);
});

test('C7: a retry is one more delivery, with the same ref and idempotency key, as try 2', async () => {
  const action = await stack.post(await stack.task(), '/flaky');
  await settle(action, 'not_run');
  expect(await retry(action)).toMatchObject({ state: 'succeeded', try: 2 });
  const [first, second, ...more] = await sent(action);
  expect([first.try, second.try, more]).toEqual([1, 2, []]);
  expect(second.headers['idempotency-key']).toBe(first.headers['idempotency-key']);
});

test('C8: a retry is refused from the wrong person, state or try, and is applied once', async () => {
  const action = await stack.post(await stack.task(), '/drop');
  await expect(retry(action)).rejects.toEqual(refusal('wrong_state'));
  await settle(action, 'not_run');
  for (const name of ['agent', 'operator'])
    await expect(retry(action, 2, stack.as(name))).rejects.toEqual(refusal('forbidden'));
  for (const number of [1, 3]) await expect(retry(action, number)).rejects.toEqual(refusal('wrong_try'));
  expect(await sent(action)).toHaveLength(1);

  const command = await signForRef(stack.home, 'manager', action.ref, { type: 'retry', ref: action.ref, try: 2 });
  await manager.submit({ command, wait: '60s' });
  await settle(action, 'not_run', 2);
  await manager.submit({ command, wait: '60s' });
  await expect(retry(action)).rejects.toEqual(refusal('wrong_try'));
  expect((await sent(action)).map((delivery) => delivery.try)).toEqual([1, 2]);
});

describe('C9: a retry waits again under the same ref', () => {
  test('after the task was revised, showing what changed', async () => {
    const task = await stack.task();
    const action = await stack.post(task, '/flaky');
    await settle(action, 'not_run');
    await stack.as('lead').reviseTask({ task, goal: 'another goal' });
    const waiting = await retry(action);
    expect(waiting).toMatchObject({
      ref: action.ref,
      state: 'waiting',
      try: 1,
      changed: ["the task's revision changed from 1 to 2"],
    });
    expect(await sent(action)).toHaveLength(1);
    expect(await manager.approve({ ref: action.ref, digest: waiting.digest, wait: '60s' })).toMatchObject({
      state: 'succeeded',
      try: 2,
    });
  });

  test('after its approval ran out', async () => {
    const { ref, digest } = await stack.post(await stack.task(), '/flaky/brief');
    await manager.approve({ ref, digest, wait: '60s' });
    const lapsesAt = Date.now() + 4000;
    await settle({ ref }, 'not_run');
    await eventually(() => Date.now() > lapsesAt);
    expect(await retry({ ref })).toMatchObject({ state: 'waiting', try: 1 });
    expect(await sent({ ref })).toHaveLength(1);
  });
});

test('C11: after unknown, the same request under a new key waits as a possible duplicate', async () => {
  const task = await stack.task();
  const first = await stack.post(task, '/drop');
  const second = await stack.post(task, '/./drop');
  expect(second).toMatchObject({
    state: 'waiting',
    findings: [{ rule: 'possible-duplicate', message: expect.stringContaining(first.ref) }],
  });
  expect(await sent(second)).toEqual([]);
});

test('a slow action holds up no other, not even in its own batch, and cannot be cancelled once it is sent', async () => {
  const task = await stack.task();
  const actions = ['/hang', '/plain'].map((path) => ({
    task,
    key: path.slice(1),
    tool: 'http.request',
    target: `api:${path}`,
    args: { method: 'POST' },
  }));
  const [slow, quick, bad] = await stack
    .as('agent')
    .actAll({ actions: [...actions, { ...actions[0], key: 'bad', target: 'nowhere:x' }], wait: '0' });
  expect(bad).toMatchObject({ kind: 'refusal', error: { code: 'invalid_input' } });
  await stack.reaches(quick.ref, 'succeeded');
  await eventually(async () => (await sent(slow)).length === 1);
  await expect(stack.as('agent').cancel({ ref: slow.ref })).rejects.toMatchObject({
    code: 'wrong_state',
    message: expect.stringContaining('too late'),
  });
  await stack.receiver.release();
  expect((await stack.reaches(slow.ref, 'succeeded')).reason).toContain('after its release');
});

test('writes to one file run in order, and none goes stale', async () => {
  const task = await stack.task();
  const actions = Array.from({ length: 6 }, (_, n) => ({
    task,
    tool: 'file.write',
    target: 'app:turns.txt',
    args: { content: `${n}` },
  }));
  expect((await stack.as('agent').actAll({ actions })).map(({ state }) => state)).toEqual(Array(6).fill('succeeded'));
  expect(readFileSync(join(stack.app, 'turns.txt'), 'utf8')).toBe('5');
});

test('a closed requirement keeps its workflow until its unknown action is settled', async () => {
  const task = await stack.task();
  const [id] = task.split('/');
  const action = await stack.post(task, '/drop');
  await stack.as('lead').closeRequirement({ id });
  const handle = (await stack.temporal()).workflow.getHandle(`countersign/${id}`);
  expect((await stack.post(task, '/plain')).state).toBe('denied');
  expect((await handle.describe()).status.name).toBe('RUNNING');
  await settle(action, 'not_run');
  await handle.result();
  await expect(retry(action)).rejects.toEqual(refusal('wrong_state'));
  expect((await manager.show({ ref: action.ref })).state).toBe('not_run');
});

test('a secret that the receiver echoes reaches no answer, history, store or log', async () => {
  const task = await stack.task();
  const action = await stack.post(task, '/echo', { args: { method: 'POST', body: 'x'.repeat(5000) } });
  expect((await sent(action))[0].headers.authorization).toBe(`Bearer ${SECRET}`);
  expect(action.result.body.headers.authorization).toBe('Bearer [secret]');
  await stack.post(task, '/echo');
  await eventually(async () => (await stack.ledger()).archived(action.ref));
  const files = readdirSync(stack.home, { recursive: true }).map((name) => join(stack.home, name));
  const leaks = files.filter(
    (path) =>
      statSync(path, { throwIfNoEntry: false })?.isFile() &&
      !path.endsWith('.draft') &&
      readFileSync(path).includes(SECRET),
  );
  expect(leaks).toEqual([]);
  expect(stack.workers[0].log).not.toContain(SECRET);
});

test('a variable that is not set is named, and the key stays free', async () => {
  const request = { task: await stack.task(), tool: 'http.request', args: { method: 'POST' }, key: 'k' };
  await expect(stack.as('agent').act({ ...request, target: 'unset:/x' })).rejects.toMatchObject({
    code: 'unavailable',
    message: expect.stringContaining('NO_SUCH_TOKEN'),
  });
  expect((await stack.as('agent').act({ ...request, target: 'api:/x' })).state).toBe('succeeded');
});

test("a resource's outcomes read its answers, and never a program that was killed", async () => {
  const task = await stack.task();
  const act = (tool, target, args) => stack.as('agent').act({ task, tool, target, args });
  const sh = (line) => act('command.run', 'ops:sh', { argv: ['-c', line] });
  expect(await act('http.request', 'judged:/plain', { method: 'POST' })).toMatchObject({
    state: 'failed',
    result: { status: 200 },
  });
  expect([(await sh('exit 75')).state, (await sh('kill -KILL $$')).state]).toEqual(['not_run', 'unknown']);
});

test('what the lookup found is the result of the try that it settles', async () => {
  const request = { task: await stack.task(), tool: 'http.request', target: 'judged:/drop', args: { method: 'POST' } };
  const { ref } = await stack.as('agent').act(request);
  await eventually(async () => (await manager.show({ ref })).state === 'succeeded');
  expect((await manager.show({ ref })).result).toMatchObject({ status: 200, body: { found: true } });
});

test('a conflict on a retry is unknown after a try in doubt, and failed after one that was refused', async () => {
  const doubtful = await stack.post(await stack.task(), '/conflict/504');
  await settle(doubtful, 'not_run');
  const refused = await stack.post(await stack.task(), '/conflict/429');
  expect([(await retry(doubtful)).state, (await retry(refused)).state]).toEqual(['unknown', 'failed']);
});

test('rules read a form', async () => {
  const task = await stack.task();
  const refund = async (amount) =>
    (await stack.post(task, '/form', { args: { method: 'POST', form: { amount } } })).state;
  expect([await refund(100), await refund(101)]).toEqual(['succeeded', 'denied']);
});
