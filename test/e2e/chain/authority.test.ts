import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import { localSigner, signCommand } from '../../../client/signer.js';
import { eventually, startStack } from '../../support/stack.js';

const rules = [{ id: 'guarded', target: 'api:/guarded/**', decision: 'approval' }];

let stack;
let manager;
beforeAll(async () => {
  stack = await startStack({ config: { rules } });
  manager = stack.as('manager');
});
afterEach(() => stack.configure());
afterAll(() => stack.stop());

const sent = ({ ref }) => stack.receiver.deliveries({ ref });
const approve = ({ ref, digest }, who = manager) => who.approve({ ref, digest, wait: '60s' });
const receiptOf = (delivery) =>
  JSON.parse(Buffer.from(delivery.headers['countersign-receipt'].split('.')[1], 'base64url'));
const refusal = (code) => expect.objectContaining({ code });

test('twenty allowed actions get twenty receipts, and nobody is asked', async () => {
  const task = await stack.task();
  const actions = await Promise.all(Array.from({ length: 20 }, (_, n) => stack.post(task, `/plain/${n}`)));
  const receipts = (await Promise.all(actions.map(sent))).flat().map(receiptOf);
  expect(receipts.map(({ ref, approvals }) => [ref, approvals])).toEqual(actions.map(({ ref }) => [ref, []]));
  expect((await stack.journal(task)).filter(({ type }) => type === 'action.held')).toEqual([]);
});

test('forged, garbled and misplaced signals are recorded, and the chain works on', async () => {
  const task = await stack.task();
  const [id] = task.split('/');
  const action = await stack.post(task, '/guarded');
  const intent = { type: 'approve', approvals: [{ ref: action.ref, digest: action.digest }] };
  const signedBy = (name, requirement = id) =>
    signCommand(stack.home, localSigner(stack.home, name), requirement, intent);
  const own = await signedBy('agent');
  const temporal = await stack.temporal();
  const handle = temporal.workflow.getHandle(`countersign/${id}`);
  const payloads = [
    { ...own, body: { ...own.body, by: 'manager' } },
    { ...own, body: { ...own.body, by: 'manager', via: 'gateway' } },
    await signedBy('manager', 'elsewhere'),
    { ...intent, by: 'manager' },
    'yes',
    null,
    { body: {}, signature: 7 },
  ];
  for (const payload of payloads) await handle.signal('approve', payload);
  await handle.signal('retry', await signedBy('manager'));
  await handle.signal('approve');
  await handle.signal('unheard-of', 1);
  const raw = [
    ['json/plain', '{"cut'],
    ['json/plain', '['.repeat(20_000) + ']'.repeat(20_000)],
    ['no/such', 'x'],
    ['binary/plain', 'x'],
  ];
  for (const [encoding, data] of raw) {
    const input = { payloads: [{ metadata: { encoding: Buffer.from(encoding) }, data: Buffer.from(data) }] };
    const workflowExecution = { workflowId: handle.workflowId };
    await temporal.workflowService.signalWorkflowExecution({
      namespace: 'default',
      workflowExecution,
      signalName: 'approve',
      identity: 'manager',
      input,
    });
  }

  expect((await stack.post(task, '/plain')).state).toBe('succeeded');
  const rejected = (await stack.journal(id)).filter(({ type }) => type === 'command.rejected');
  expect(rejected).toHaveLength(payloads.length + 2 + raw.length);
  expect(rejected[0]).toMatchObject({ claimedBy: 'manager', fault: { code: 'forbidden' } });
  expect(await sent(action)).toEqual([]);
  expect((await approve(action)).state).toBe('succeeded');
});

describe('a standing grant', () => {
  const give = (task, terms = {}, who = manager) =>
    who.giveGrant({ id: 'g', task, tool: 'http.*', target: 'api:/guarded/**', until: '1h', count: 3, ...terms });

  test('is named on the receipt, and is not overspent by concurrent actions', async () => {
    const task = await stack.task();
    await give(task);
    const actions = await Promise.all(Array.from({ length: 8 }, (_, n) => stack.post(task, `/guarded/${n}`)));
    const deliveries = (await Promise.all(actions.map(sent))).flat();
    expect(deliveries.map((delivery) => receiptOf(delivery).grants)).toEqual([['g'], ['g'], ['g']]);
    expect(actions.filter(({ state }) => state === 'waiting')).toHaveLength(5);
    expect(await manager.listGrants({ id: task.split('/')[0] })).toMatchObject([{ used: 3, state: 'spent' }]);
  });
});

test('a pause holds new tries and denies none, and resuming runs them', async () => {
  const task = await stack.task();
  await expect(stack.as('agent').pause()).rejects.toEqual(refusal('forbidden'));
  await manager.pause({ principal: 'lead' });
  expect((await stack.post(task, '/plain/1')).state).toBe('succeeded');
  await stack.as('operator').pause();
  const action = await stack.post(task, '/plain/2');
  expect(action).toMatchObject({ state: 'waiting', blocked: { kind: 'paused' } });
  expect(await sent(action)).toEqual([]);
  expect(await manager.resume()).toEqual({ all: false, principals: [], lifted: { all: true, principals: ['lead'] } });
  await stack.reaches(action.ref, 'succeeded');
});

test('while the configuration is invalid nothing is sent or denied, and an approval is kept', async () => {
  const task = await stack.task();
  const action = await stack.post(task, '/guarded');
  writeFileSync(join(stack.home, 'countersign.yaml'), 'version: 1\nrulez: []\n');
  await expect(stack.post(task, '/plain', { key: 'k' })).rejects.toMatchObject({
    message: expect.stringMatching(/countersign\.yaml:2: unknown key "rulez"/),
    help: 'Did you mean "rules"?',
  });
  expect(await approve(action)).toMatchObject({ kind: 'delivered', next: expect.stringContaining('rulez') });
  expect(await sent(action)).toEqual([]);
  stack.configure();
  expect((await stack.post(task, '/plain', { key: 'k' })).state).toBe('succeeded');
  await eventually(async () => (await sent(action)).length === 1);
});
