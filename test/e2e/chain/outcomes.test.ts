import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { eventually, startStack } from '../../support/stack.js';

const SECRET = 'sk-test-5f1d0c7a9b';

let stack;
let manager;
beforeAll(async () => {
  stack = await startStack({
    env: { API_TOKEN: SECRET },
    config: ({ receiver }) => ({
      resources: {
        api: { type: 'http', url: receiver.url, headers: { Authorization: 'Bearer ${API_TOKEN}' } },
      },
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

test('a new process that repeats a key gets the stored result, also once the chain has let the action go', async () => {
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

test('a retry is one more delivery, with the same ref and idempotency key, as try 2', async () => {
  const action = await stack.post(await stack.task(), '/flaky');
  await settle(action, 'not_run');
  expect(await retry(action)).toMatchObject({ state: 'succeeded', try: 2 });
  const [first, second, ...more] = await sent(action);
  expect([first.try, second.try, more]).toEqual([1, 2, []]);
  expect(second.headers['idempotency-key']).toBe(first.headers['idempotency-key']);
});
