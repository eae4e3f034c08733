// One, two and four workers on the PostgreSQL store, and what one action costs there.
import { setTimeout as sleep } from 'node:timers/promises';
import { startPostgres } from '../../examples/postgres.js';
import { all, post } from './measures.js';
import { startRig } from './rig.js';
import { timed } from './sampling.js';

const [CHAINS, EACH, SEALED_MS] = [16, 25, 4000];

export async function workers() {
  const postgres = await startPostgres();
  const store = await postgres.newDatabase();
  const rig = await startRig({ env: { COUNTERSIGN_STORE: store } });
  const kept = async () => {
    await sleep(SEALED_MS);
    const sizes =
      "count(*) AS writes, pg_total_relation_size('countersign_store') AS store, pg_total_relation_size('countersign_actions') AS index";
    return (await postgres.sql(`SELECT ${sizes} FROM countersign_store`, store))[0];
  };
  const load = async (tasks) => {
    const work = async (task) => {
      for (let count = 0; count < EACH; count++) all('succeeded', await rig.agent.act(post(task, 'allowed')));
    };
    return (1000 * CHAINS * EACH) / (await timed(() => Promise.all(tasks.map(work))));
  };
  const newTasks = () => Promise.all(Array.from({ length: CHAINS }, rig.task));
  try {
    const rates = new Map();
    for (let count = 1; count <= 4; count++) {
      if (count > 1) await rig.worker.again();
      if (count === 3) continue;
      await load(await newTasks());
      rates.set(count, await load(await newTasks()));
    }

    const tasks = await newTasks();
    const before = await kept();
    await load(tasks);
    const after = await kept();
    const runs = await Promise.all(
      tasks.map((task) => rig.plain.getHandle(`countersign/${task.split('/')[0]}`).describe()),
    );
    const each = (total) => (total / (CHAINS * EACH)).toFixed(1);
    const sum = (field) => each(runs.reduce((total, run) => total + run[field], 0));
    const grown = (field) => each(after[field] - before[field]);
    console.error(
      `An action: ${sum('historyLength')} history events of ${sum('historySize')} bytes, ${grown('writes')} store writes of ${grown('store')} bytes, and ${grown('index')} bytes of index.`,
    );
    return [2, 4].map((count) => ({
      name: `single actions, ${count} workers on PostgreSQL`,
      against: 'one worker',
      unit: '/s',
      ours: rates.get(count),
      theirs: rates.get(1),
    }));
  } finally {
    await rig.stop();
    await postgres.stop();
  }
}
