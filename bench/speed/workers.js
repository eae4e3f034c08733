// One, two and four workers on the PostgreSQL store, and what one action costs there.
import { setTimeout as sleep } from 'node:timers/promises';
import { startPostgres } from '../../examples/postgres.js';
import { all, post } from './measures.js';
import { startRig } from './rig.js';
import { sideBySide, timed } from './sampling.js';

const [CHAINS, EACH, SEALED_MS] = [16, 25, 4000];

const newTasks = (rig) => Promise.all(Array.from({ length: CHAINS }, rig.task));

/** Gives the actions a second, once the chains have sealed their journals and are still. */
async function load(rig, tasks) {
  const work = async (task) => {
    for (let count = 0; count < EACH; count++) all('succeeded', await rig.agent.act(post(task, 'allowed')));
  };
  const ms = await timed(() => Promise.all(tasks.map(work)));
  await sleep(SEALED_MS);
  return (1000 * CHAINS * EACH) / ms;
}

async function costOfAnAction(rig, postgres) {
  const sizes =
    "count(*) AS writes, pg_total_relation_size('countersign_store') AS store, pg_total_relation_size('countersign_actions') AS index";
  const kept = async () => (await postgres.sql(`SELECT ${sizes} FROM countersign_store`, rig.env.COUNTERSIGN_STORE))[0];
  const tasks = await newTasks(rig);
  await sleep(SEALED_MS);
  const before = await kept();
  await load(rig, tasks);
  const after = await kept();
  const runs = await Promise.all(
    tasks.map((task) => rig.plain.getHandle(`countersign/${task.split('/')[0]}`).describe()),
  );
  const each = (total) => (total / (CHAINS * EACH)).toFixed(1);
  const sum = (field) => each(runs.reduce((total, run) => total + run[field], 0));
  const grown = (field) => each(after[field] - before[field]);
  return `An action: ${sum('historyLength')} history events of ${sum('historySize')} bytes, ${grown('writes')} store writes of ${grown('store')} bytes, and ${grown('index')} bytes of index.`;
}

export async function workers() {
  const postgres = await startPostgres(['max_connections=300']);
  const rigs = {};
  try {
    const contenders = {};
    for (const count of [1, 2, 4]) {
      const rig = (rigs[count] = await startRig({ env: { COUNTERSIGN_STORE: await postgres.newDatabase() } }));
      for (let started = 1; started < count; started++) await rig.worker.again();
      contenders[count] = async () => load(rig, await newTasks(rig));
    }
    const rates = await sideBySide(contenders, { warm: 1, rounds: 3 });
    console.error(await costOfAnAction(rigs[1], postgres));
    return [2, 4].map((count) => ({
      name: `single actions, ${count} workers on PostgreSQL`,
      against: 'one worker',
      unit: '/s',
      ours: rates[count],
      theirs: rates[1],
    }));
  } finally {
    for (const rig of Object.values(rigs)) await rig.stop();
    await postgres.stop();
  }
}
