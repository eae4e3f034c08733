import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { afterAll, afterEach, beforeAll, expect, test } from '@jest/globals';
import { signForRef } from '../../../client/signer.js';
import { revokePrincipal } from '../../../home/principals.js';
import { eventually, startStack } from '../../support/stack.js';

const rules = [
  { id: 'guarded', target: 'api:/guarded/**', decision: 'approval' },
  { id: 'brief', target: 'api:/brief', decision: 'approval', ttl: '3s' },
];

let stack;
let manager;
beforeAll(async () => {
  stack = await startStack({ config: { rules }, worker: false });
  manager = stack.as('manager');
});
afterEach(async () => {
  await stack.killWorkers();
  stack.configure();
});
afterAll(() => stack.stop());

const sent = ({ ref }) => stack.receiver.deliveries({ ref });
const arrives = (action) => eventually(async () => (await sent(action)).length > 0);
const approve = ({ ref, digest }, who = manager) => who.approve({ ref, digest, wait: '0' });
const signal = async (name, ref, intent) => {
  const handle = (await stack.temporal()).workflow.getHandle(`countersign/${ref.split('/')[0]}`);
  await handle.signal(intent.type, await signForRef(stack.home, name, ref, intent));
};
const signalApproval = (name, { ref, digest }) => signal(name, ref, { type: 'approve', approvals: [{ ref, digest }] });

test('a worker killed between delivery and answer leaves unknown and one delivery', async () => {
  const worker = await stack.startWorker();
  const task = await stack.task();
  const action = await stack.post(task, '/hang', { key: 'k', wait: '0' });
  await arrives(action);
  await worker.kill();
  await stack.startWorker();
  await stack.reaches(action.ref, 'unknown');
  expect((await stack.post(task, '/hang', { key: 'k' })).state).toBe('unknown');
  expect((await stack.post(task, '/plain')).state).toBe('succeeded');
  expect(await sent(action)).toHaveLength(1);
});

test('a worker killed just before its claim costs nothing: it runs once, as try 1, with nobody asked again', async () => {
  const worker = await stack.startWorker({ trap: ['SIGKILL', 'before-claim'] });
  const action = await stack.post(await stack.task(), '/guarded');
  await signalApproval('manager', action);
  await worker.exited;
  await stack.startWorker();
  expect(await stack.reaches(action.ref, 'succeeded')).toMatchObject({ try: 1, approvedBy: ['manager'] });
  expect((await sent(action)).map((delivery) => delivery.try)).toEqual([1]);
});

test('a worker frozen before its claim sends nothing once the task is cancelled', async () => {
  const frozen = await stack.startWorker({ trap: ['SIGSTOP', 'before-claim'] });
  const task = await stack.task();
  const action = await stack.post(task, '/guarded');
  await signalApproval('manager', action);
  await frozen.struck;
  await stack.as('manager').pause();
  await stack.startWorker();
  await stack.as('lead').cancelTask({ task });
  expect(await stack.reaches(action.ref, 'cancelled')).toMatchObject({ try: 1 });
  await stack.as('manager').resume();
  frozen.wake();
  await frozen.stop();
  expect(await sent(action)).toEqual([]);
});

test('an outcome that arrives after not_run was settled overrides it, and no retry runs', async () => {
  const frozen = await stack.startWorker({ trap: ['SIGSTOP', 'before-outcome'] });
  const action = await stack.post(await stack.task(), '/guarded');
  await signalApproval('manager', action);
  await frozen.struck;
  await stack.startWorker();
  await stack.reaches(action.ref, 'unknown');
  await manager.settle({ ref: action.ref, try: 1, outcome: 'not_run', note: 'saw nothing' });
  await stack.reaches(action.ref, 'not_run');
  frozen.wake();
  expect(await stack.reaches(action.ref, 'succeeded')).toMatchObject({ contradiction: true });
  await expect(manager.retry({ ref: action.ref, try: 2 })).rejects.toMatchObject({ code: 'wrong_state' });
  expect(await sent(action)).toHaveLength(1);
});

test('a worker frozen inside workflow code, for longer than the SDK would allow, carries on when it wakes', async () => {
  const trap = fileURLToPath(new URL('../../support/freeze-in-workflow.cjs', import.meta.url));
  const env = { NODE_OPTIONS: `--require ${JSON.stringify(trap)}`, FREEZE_AT: 'api:/frozen' };
  const frozen = await stack.startWorker({ env });
  const acting = stack.post(await stack.task(), '/frozen');
  await frozen.struck;
  await sleep(5500);
  frozen.wake();
  const action = await Promise.race([acting, frozen.exited.then(() => Promise.reject(new Error(frozen.log)))]);
  await stack.reaches(action.ref, 'succeeded');
  expect(await frozen.stop()).toBe(0);
  expect(frozen.log).not.toContain('TMPRL1101');
  expect(await sent(action)).toHaveLength(1);
});

test('a server killed in mid-dispatch loses nothing that was acknowledged', async () => {
  await stack.startWorker();
  const task = await stack.task();
  const waiting = await stack.post(task, '/guarded');
  const action = await stack.post(task, '/hang', { wait: '0' });
  await arrives(action);
  process.kill(stack.server.pid, 'SIGKILL');
  await stack.server.exited;
  await stack.receiver.release();
  await stack.startServer();
  await stack.reaches(action.ref, 'succeeded');
  await approve(waiting);
  await stack.reaches(waiting.ref, 'succeeded');
  expect([(await sent(action)).length, (await sent(waiting)).length]).toEqual([1, 1]);
});

test('signals sent while no worker runs take effect in order, against the people as they are then', async () => {
  await stack.startWorker();
  stack.as('leaver', 'manager');
  const task = await stack.task();
  const [withdrawn, orphaned, approved] = await Promise.all(
    ['a', 'b', 'c'].map((name) => stack.post(task, `/guarded/${name}`)),
  );
  await stack.killWorkers();
  await signalApproval('leaver', orphaned);
  await signalApproval('manager', withdrawn);
  await signal('manager', withdrawn.ref, { type: 'reject', ref: withdrawn.ref, reason: 'on second thought' });
  const delivered = await stack.cli([
    'approve',
    approved.ref,
    '--digest',
    approved.digest,
    '--as',
    'manager',
    '--json',
  ]);
  expect(delivered).toMatchObject({ code: 4, json: { applied: false } });
  revokePrincipal(stack.home, 'leaver');

  await stack.startWorker();
  await stack.reaches(approved.ref, 'succeeded');
  expect(await manager.show({ ref: withdrawn.ref })).toMatchObject({ state: 'rejected', try: 0 });
  expect((await manager.show({ ref: orphaned.ref })).state).toBe('waiting');
  expect([...(await sent(withdrawn)), ...(await sent(orphaned))]).toEqual([]);
});

test('after a restart of everything under a tighter policy, timers have run and past decisions stand', async () => {
  await stack.startWorker();
  const task = await stack.task();
  const [done, lasting, brief] = [
    await stack.post(task, '/plain'),
    await stack.post(task, '/guarded'),
    await stack.post(task, '/brief'),
  ];
  await stack.killWorkers();
  await stack.server.stop();
  stack.configure({ rules: [...rules, { id: 'no-more', target: 'api:/plain', decision: 'deny' }] });
  await eventually(() => Date.now() > Date.parse(brief.expiresAt));
  await stack.startServer();
  await stack.startWorker();

  await stack.reaches(brief.ref, 'expired');
  await approve(lasting);
  await stack.reaches(lasting.ref, 'succeeded');
  expect((await stack.post(task, '/plain')).state).toBe('denied');
  expect((await stack.journal(task)).filter(({ ref }) => ref === done.ref).map(({ type }) => type)).toEqual([
    'action.requested',
    'try.released',
    'try.dispatched',
    'try.answered',
  ]);
  expect(await sent(done)).toHaveLength(1);
});

test('a worker with another store dispatches nothing', async () => {
  await stack.startWorker();
  const task = await stack.task();
  await stack.killWorkers();
  await stack.startWorker({ env: { COUNTERSIGN_STORE: join(stack.dir, 'other-store') } });
  await expect(stack.post(task, '/plain', { key: 'k' })).rejects.toMatchObject({
    code: 'unavailable',
    message: expect.stringContaining('this worker has the store'),
  });
  expect(await sent({ ref: `${task}/k` })).toEqual([]);
});
