// Each measure returns rows: what was measured, ours, theirs, and the bound on the ratio.
import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { now, sideBySide, timed } from './sampling.js';

export const BIN = fileURLToPath(new URL('../../dist/cli/bin.js', import.meta.url));
const BATCH = 100;
const CHAINS = 16;
/** Long enough for what the last sample left running to end. */
const SETTLE_MS = 150;

export const post = (task, path) => ({
  task,
  tool: 'http.request',
  target: `api:/${path}/${randomUUID()}`,
  args: { method: 'POST', json: { amount: 1 } },
});

/** A figure for something that went wrong would be no figure. */
export function all(state, ...actions) {
  const other = actions.find((action) => action.state !== state);
  if (other) throw new Error(`expected ${state}, got ${JSON.stringify(other)}`);
}

const startBare = (rig) => rig.plain.start('bare', { workflowId: randomUUID(), taskQueue: 'plain' });
const barePost = (rig, handle) => handle.executeUpdate('post', { args: [`${rig.receiver.url}/bare`] });

export async function allowedAction(rig, path = 'allowed') {
  const task = await rig.task();
  return () => timed(async () => all('succeeded', await rig.agent.act(post(task, path))));
}

export async function allowed(rig) {
  const bare = await startBare(rig);
  const { ours, theirs } = await sideBySide(
    {
      ours: await allowedAction(rig),
      theirs: () => timed(() => barePost(rig, bare)),
    },
    { warm: 150, rounds: 300 },
  );
  return [
    {
      name: 'allowed HTTP action, round trip',
      against: 'bare update and activity',
      unit: 'ms',
      ours,
      theirs,
      atMost: 1.3,
    },
  ];
}

export async function ticket(rig) {
  const medians = await sideBySide(
    {
      ours: () =>
        timed(async () =>
          all(
            'succeeded',
            await rig.planner.act({ ...post(`ticket-${randomUUID()}/t`, 'allowed'), open: true, close: true }),
          ),
        ),
      theirs: () =>
        timed(() =>
          rig.plain.execute('once', {
            workflowId: randomUUID(),
            taskQueue: 'plain',
            args: [`${rig.receiver.url}/bare`],
          }),
        ),
    },
    { warm: 60, rounds: 100 },
  );
  return [
    { name: 'a whole ticket', against: 'a bare workflow with one activity', unit: 'ms', ...medians, atMost: 1.5 },
  ];
}

export function verify() {
  const script = fileURLToPath(new URL('../evidence.js', import.meta.url));
  const { verified, seconds, floorSeconds } = JSON.parse(
    spawnSync(process.execPath, [script], { stdio: ['ignore', 'pipe', 'inherit'] }).stdout,
  );
  if (!verified) throw new Error('the export did not verify');
  return [
    {
      name: 'evidence verify, 100,000 entries',
      against: 'parsing, hashing and signatures alone',
      unit: 's',
      ours: seconds,
      theirs: floorSeconds,
      atMost: 2,
    },
  ];
}

/** From the call that approves to the arrival at the receiver, on a busy server or after a pause. */
export async function toArrival(rig, pause, approve) {
  if (pause) await sleep(SETTLE_MS);
  const [began, arrival] = [now(), rig.arrival()];
  await approve();
  return (await arrival) - began;
}

export function ourApproval(rig, task, pause) {
  return async () => {
    const { ref, digest } = await rig.agent.act(post(task, 'timed'));
    return toArrival(rig, pause, async () => all('succeeded', await rig.manager.approve({ ref, digest, wait: '30s' })));
  };
}

export async function approval(rig) {
  const stock = await rig.plainClient(await rig.stockServer());
  const task = await rig.task();
  const perAction = (pause) => async () => {
    const args = [`${rig.receiver.url}/timed`];
    const handle = await stock.start('approval', { workflowId: randomUUID(), taskQueue: 'plain', args });
    await handle.query('waiting');
    return toArrival(rig, pause, () => handle.signal('approve').then(() => handle.result()));
  };
  // A stock server paces its queues, which shows only once work has used up a burst. So each side gets runs of its own.
  const run = (sample) => async () => (await sideBySide({ sample }, { warm: 20, rounds: 15 })).sample;
  const busy = await sideBySide(
    { ours: run(ourApproval(rig, task, false)), theirs: run(perAction(false)) },
    { warm: 1, rounds: 5 },
  );
  const idle = await sideBySide(
    { ours: ourApproval(rig, task, true), theirs: perAction(true) },
    { warm: 5, rounds: 30 },
  );
  const row = { against: 'a workflow for each action, stock server', unit: 'ms' };
  return [
    { name: 'approval to arrival, one after another', ...row, ...busy, atMost: 0.5 },
    { name: 'approval to arrival, after a pause', ...row, ...idle, atMost: 1 },
  ];
}

export async function batch(rig) {
  const bares = await Promise.all(Array.from({ length: CHAINS }, () => startBare(rig)));
  const requests = async (path) => {
    const task = await rig.task();
    return Array.from({ length: BATCH }, () => post(task, path));
  };
  // The pause lets the chain before seal its journal, so that no contender pays for another.
  let pauseMs = 0;
  const rate = async (count, work) => {
    await sleep(pauseMs);
    return (1000 * count) / (await timed(work));
  };
  const contenders = {
    async proposed() {
      const actions = await requests('allowed');
      return rate(BATCH, async () => all('succeeded', ...(await rig.agent.actAll({ actions }))));
    },
    async approved() {
      const approvals = (await rig.agent.actAll({ actions: await requests('held') })).map(({ ref, digest }) => ({
        ref,
        digest,
      }));
      return rate(BATCH, async () => all('succeeded', ...(await rig.manager.approveAll({ approvals, wait: '30s' }))));
    },
    theirs: () =>
      rate(CHAINS * 10, () =>
        Promise.all(
          bares.map(async (bare) => {
            for (let count = 0; count < 10; count++) await barePost(rig, bare);
          }),
        ),
      ),
  };
  // V8 goes on compiling for the first few thousand actions, on either side.
  await sideBySide(contenders, { warm: 12, rounds: 0 });
  pauseMs = 2500;
  const { theirs, ...ours } = await sideBySide(contenders, { warm: 1, rounds: 9 });
  const against = `bare update and activity, ${CHAINS} chains`;
  return Object.entries(ours).map(([how, value]) => ({
    name: `${BATCH} actions ${how} as a batch`,
    against,
    unit: '/s',
    ours: value,
    theirs,
    atLeast: 5,
  }));
}

/** The time of one whole process. */
export function processTime(rig, args, options = {}) {
  return timed(() => {
    const { status, stdout, stderr } = spawnSync(process.execPath, args, {
      env: rig.env,
      encoding: 'utf8',
      ...options,
    });
    if (status !== 0 || !stdout.includes(options.expected ?? '') || stdout.includes(options.refused ?? '\0'))
      throw new Error(`${args.join(' ')}: ${stdout}${stderr}`);
  });
}

export async function show(rig) {
  const task = await rig.task();
  const [waiting, finished] = await rig.agent.actAll({ actions: [post(task, 'held'), post(task, 'allowed')] });
  const of =
    ({ ref, state }) =>
    () =>
      processTime(rig, [BIN, 'show', ref], { expected: state });
  const { theirs, ...ours } = await sideBySide(
    { waiting: of(waiting), finished: of(finished), theirs: () => processTime(rig, ['-e', '0']) },
    { warm: 4, rounds: 15 },
  );
  return Object.entries(ours).map(([kind, value]) => ({
    name: `countersign show, ${kind} action`,
    against: 'node -e 0',
    unit: 'ms',
    ours: value,
    theirs,
    atMost: 10,
  }));
}
