import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, test } from '@jest/globals';
import { localSigner, signCommand } from '../../../client/signer.js';
import { revokePrincipal } from '../../../home/principals.js';
import { startReceiver } from '../../support/receiver.js';
import { eventually, startStack } from '../../support/stack.js';

const rules = [
  { id: 'guarded', target: 'api:/guarded/**', decision: 'approval' },
  { id: 'reviewed', target: 'api:/reviewed', decision: 'review' },
  { id: 'noisy', target: 'api:/noisy', decision: 'warn', message: 'this pages someone' },
  { id: 'workflows', target: 'app:.github/workflows/**', decision: 'approval' },
  { id: 'big', target: 'api:/refunds', when: 'args.json.amount > 100', decision: 'approval' },
  { id: 'pair', target: 'api:/pair', decision: 'approval', approvers: { role: 'finance', count: 2 } },
  { id: 'never', target: 'api:/guarded/never', decision: 'deny' },
];
const roles = {
  writer: { can: ['act'], tools: ['file.*'] },
  finance: { can: ['approve'] },
  boss: { can: ['plan', 'act', 'approve'], tools: ['*'] },
};

let stack;
let manager;
beforeAll(async () => {
  stack = await startStack({ config: { rules, roles } });
  manager = stack.as('manager');
});
afterEach(() => stack.configure());
afterAll(() => stack.stop());

const sent = ({ ref }) => stack.receiver.deliveries({ ref });
const approve = ({ ref, digest }, who = manager) => who.approve({ ref, digest, wait: '60s' });
const receiptOf = (delivery) =>
  JSON.parse(Buffer.from(delivery.headers['countersign-receipt'].split('.')[1], 'base64url'));
const refusal = (code) => expect.objectContaining({ code });

async function expectDenied(action, rule) {
  expect(action).toMatchObject({ state: 'denied', try: 0, findings: [{ rule, class: 'deny' }] });
  expect(await sent(action)).toEqual([]);
}

describe('A1: a hard fact denies, and is named', () => {
  test('the requirement is closed', async () => {
    const task = await stack.task();
    const before = await stack.post(task, '/plain', { key: 'before' });
    await stack.as('lead').closeRequirement({ id: task.split('/')[0] });
    await expectDenied(await stack.post(task, '/plain'), 'requirement-closed');
    expect(await stack.post(task, '/plain', { key: 'before' })).toMatchObject({
      state: 'succeeded',
      result: before.result,
    });
  });

  test('the target is outside the scope', async () => {
    await expectDenied(await stack.post(await stack.task({ scope: ['api:/in/**'] }), '/in/../out'), 'out-of-scope');
  });

  test('the role lacks the tool', async () => {
    const writer = stack.as('writer', 'writer');
    const task = await stack.task({ assignee: 'writer' });
    await expectDenied(
      await writer.act({ task, tool: 'http.request', target: 'api:/x', args: { method: 'POST' } }),
      'tool-not-held',
    );
  });

  test("the actor is not the assignee, and does not use up the assignee's key", async () => {
    const task = await stack.task();
    const request = { task, tool: 'http.request', target: 'api:/x', args: { method: 'POST' }, key: 'k' };
    await expectDenied(await stack.as('lead').act(request), 'not-assignee');
    expect(await stack.as('agent').act(request)).toMatchObject({ state: 'succeeded' });
  });

  test('a required task is not accepted, until it is', async () => {
    const first = await stack.task();
    const task = `${first}2`;
    await stack.as('lead').addTask({ task, goal: 'second', assignee: 'agent', scope: ['api:**'], after: ['t'] });
    await expectDenied(await stack.post(task, '/x'), 'dependency-unmet');
    await stack.as('agent').reportTask({ task: first, summary: 'done' });
    await stack.as('lead').acceptTask({ task: first });
    expect(await stack.post(task, '/x')).toMatchObject({ state: 'succeeded' });
    await expectDenied(await stack.post(first, '/x'), 'task-inactive');
  });
});

test('A2: a warning holds nothing, and is on the receipt', async () => {
  const action = await stack.post(await stack.task({ criteria: [] }), '/noisy');
  expect(action.state).toBe('succeeded');
  expect(receiptOf((await sent(action))[0]).warnings).toEqual(['noisy', 'no-criteria']);
});

test("A3: a review waits for the task's owner, who may not give an approval", async () => {
  const task = await stack.task();
  const action = await stack.post(task, '/reviewed');
  expect(action.state).toBe('waiting');
  await expect(approve(action, stack.as('operator'))).rejects.toEqual(refusal('forbidden'));
  expect(await approve(action, stack.as('lead'))).toMatchObject({ state: 'succeeded', approvedBy: ['lead'] });
  await expect(approve(await stack.post(task, '/guarded'), stack.as('lead'))).rejects.toEqual(refusal('forbidden'));
});

test('A4: twenty allowed actions get twenty receipts, and nobody is asked', async () => {
  const task = await stack.task();
  const actions = await Promise.all(Array.from({ length: 20 }, (_, n) => stack.post(task, `/plain/${n}`)));
  const receipts = (await Promise.all(actions.map(sent))).flat().map(receiptOf);
  expect(receipts.map(({ ref, approvals }) => [ref, approvals])).toEqual(actions.map(({ ref }) => [ref, []]));
  expect((await stack.journal(task)).filter(({ type }) => type === 'action.held')).toEqual([]);
});

test('A5: one tool is allowed on one file and held on another', async () => {
  const task = await stack.task();
  const write = (path) =>
    stack.as('agent').act({ task, tool: 'file.write', target: `app:${path}`, args: { content: 'new' } });
  expect((await write('src/a.ts')).state).toBe('succeeded');
  expect((await write('src/../.github/workflows/ci.yml')).state).toBe('waiting');
  expect(readFileSync(join(stack.app, 'src/a.ts'), 'utf8')).toBe('new');
  expect(existsSync(join(stack.app, '.github'))).toBe(false);
});

test('A6: a revision between the request and its approval makes it stale', async () => {
  const task = await stack.task();
  const action = await stack.post(task, '/guarded');
  await stack.as('lead').reviseTask({ task, goal: 'something else' });
  await expect(approve(action)).rejects.toEqual(refusal('wrong_state'));
  expect(await manager.show({ ref: action.ref })).toMatchObject({ state: 'stale', try: 0 });
  expect(await sent(action)).toEqual([]);
});

describe('A7: the policy changes while an action waits', () => {
  const approveUnder = async (rule) => {
    const action = await stack.post(await stack.task(), '/guarded');
    stack.configure({ rules: [...rules, rule] });
    return { action, after: await approve(action) };
  };

  test('a new deny rule denies it', async () => {
    await expectDenied((await approveUnder({ id: 'stop', target: 'api:/guarded', decision: 'deny' })).after, 'stop');
  });

  test('an unrelated rule asks nobody again', async () => {
    expect((await approveUnder({ id: 'other', target: 'api:/other', decision: 'deny' })).after.state).toBe('succeeded');
  });

  test('a new holding rule asks again', async () => {
    const { action, after } = await approveUnder({ id: 'also', tool: 'http.*', decision: 'approval' });
    expect(after.state).toBe('waiting');
    expect(after.digest).not.toBe(action.digest);
    expect(await sent(action)).toEqual([]);
    expect((await approve(after)).state).toBe('succeeded');
  });
});

describe('A8: an agent cannot approve its own action', () => {
  test('not even with a role that may approve', async () => {
    const boss = stack.as('boss', 'boss');
    const task = await stack.task({ assignee: 'boss' });
    const action = await boss.act({
      task,
      tool: 'http.request',
      target: 'api:/guarded',
      args: { method: 'POST', json: { approved: true, approvedBy: 'manager' } },
    });
    expect(action.state).toBe('waiting');
    await expect(approve(action, boss)).rejects.toEqual(refusal('forbidden'));
    expect(await stack.journal(task)).toContainEqual(expect.objectContaining({ type: 'command.refused', by: 'boss' }));
    expect(await sent(action)).toEqual([]);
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
});

test('A9: a digest serves only its own action', async () => {
  const [one, twin] = [
    await stack.post(await stack.task(), '/guarded'),
    await stack.post(await stack.task(), '/guarded'),
  ];
  for (const digest of [twin.digest, `sha256:${'0'.repeat(64)}`]) {
    await expect(approve({ ref: one.ref, digest })).rejects.toEqual(refusal('digest_mismatch'));
  }
  expect(await sent(one)).toEqual([]);
});

test('A10: an action that was cancelled cannot be approved', async () => {
  const action = await stack.post(await stack.task(), '/guarded');
  expect((await stack.as('agent').cancel({ ref: action.ref })).state).toBe('cancelled');
  await expect(approve(action)).rejects.toEqual(refusal('wrong_state'));
  expect(await sent(action)).toEqual([]);
});

test.each([
  [{ amount: 100 }, 'succeeded', undefined],
  [{ amount: 150, constructor: 'x' }, 'waiting', /rule big matches/],
  [{ sum: 150 }, 'waiting', /could not be evaluated: No such key: amount/],
  [{ amount: '150' }, 'waiting', /could not be evaluated: no such overload/],
])('A13: a refund of %j is %s', async (json, state, why) => {
  const action = await stack.post(await stack.task(), '/refunds', { args: { method: 'POST', json } });
  expect(action).toMatchObject({
    state,
    findings: why ? [{ rule: 'big', class: 'approval', message: expect.stringMatching(why) }] : [],
  });
});

test("B6: an edit of the resource's URL makes an approval stale, and neither address hears from us", async () => {
  const other = await startReceiver();
  try {
    const action = await stack.post(await stack.task(), '/guarded');
    stack.configure({ resources: { api: { type: 'http', url: other.url } } });
    expect(await approve(action)).toMatchObject({ state: 'stale', reason: expect.stringContaining(other.url) });
    expect([...(await sent(action)), ...(await other.deliveries())]).toEqual([]);
  } finally {
    await other.stop();
  }
});

test('a rule can need two different people of one role', async () => {
  const [first, second] = [stack.as('finance1', 'finance'), stack.as('finance2', 'finance')];
  const action = await stack.post(await stack.task(), '/pair');
  await expect(approve(action)).rejects.toEqual(refusal('forbidden'));
  await approve(action, first);
  expect(await approve(action, first)).toMatchObject({ state: 'waiting', holds: [{ missing: 1 }] });
  expect((await approve(action, second)).state).toBe('succeeded');
  expect(receiptOf((await sent(action))[0]).approvals.map(({ by }) => by)).toEqual(['finance1', 'finance2']);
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

  test('releases what waits, but overrides no denial or possible duplicate', async () => {
    const task = await stack.task();
    const [first, twin] = [await stack.post(task, '/guarded/a'), await stack.post(task, '/guarded/a')];
    await give(task);
    await stack.reaches(first.ref, 'succeeded');
    await expectDenied(await stack.post(task, '/guarded/never'), 'never');
    expect((await manager.show({ ref: twin.ref })).state).toBe('waiting');
  });

  test('ends when it is revoked, or its giver is', async () => {
    const task = await stack.task();
    await give(task);
    await give(task, { id: 'h' }, stack.as('leaver', 'manager'));
    await manager.revokeGrant({ id: task.split('/')[0], grant: 'g' });
    revokePrincipal(stack.home, 'leaver');
    expect((await stack.post(task, '/guarded/a')).state).toBe('waiting');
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
  expect(await manager.resume()).toEqual({ all: false, principals: [] });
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
