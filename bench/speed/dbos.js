import { execSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { startPostgres } from '../../examples/postgres.js';
import { all, ourApproval, post, toArrival } from './measures.js';
import { sideBySide, timed } from './sampling.js';

const BATCH = 100;
const folder = new URL('../dbos/', import.meta.url);

/** DBOS in a process of its own, on a real PostgreSQL. `restart` kills that process and starts another. */
export async function startDbos(rig) {
  if (!existsSync(new URL('node_modules', folder)))
    execSync('npm ci --ignore-scripts', { cwd: folder, stdio: ['ignore', 2, 2] });
  const postgres = await startPostgres();
  rig.onStop(() => postgres.stop());
  const url = await postgres.newDatabase();
  let app = await rig.start('../dbos/app.js', url);
  return {
    ask(verb, input) {
      app.send({ verb, ...input });
      return once(app, 'message');
    },
    restart: async () => (app = await rig.restart(app)),
  };
}

export async function dbos(rig) {
  const app = await startDbos(rig);
  const task = await rig.task();
  const approved = async () => {
    const id = randomUUID();
    await app.ask('start', { id, url: `${rig.receiver.url}/timed`, held: true });
    return toArrival(rig, true, () => app.ask('approve', { id }));
  };
  const approval = await sideBySide({ ours: ourApproval(rig, task, true), theirs: approved }, { warm: 10, rounds: 40 });
  const allowed = await sideBySide(
    {
      ours: () => timed(async () => all('succeeded', await rig.agent.act(post(task, 'allowed')))),
      theirs: () => timed(() => app.ask('run', { url: `${rig.receiver.url}/plain` })),
    },
    { warm: 30, rounds: 100 },
  );
  const rate = async (work) => (1000 * BATCH) / (await timed(work));
  const theirs = (verb) => () => rate(() => app.ask(verb, { url: `${rig.receiver.url}/plain`, count: BATCH }));
  const ours = async () => {
    const own = await rig.task();
    const actions = Array.from({ length: BATCH }, () => post(own, 'allowed'));
    return rate(async () => all('succeeded', ...(await rig.agent.actAll({ actions }))));
  };
  const batches = await sideBySide(
    { ours, steps: theirs('steps'), workflows: theirs('workflows') },
    { warm: 20, rounds: 15 },
  );
  return [
    {
      name: `${BATCH} effects as a batch`,
      against: "DBOS's better way",
      unit: '/s',
      ours: batches.ours,
      theirs: Math.max(batches.steps, batches.workflows),
      atLeast: 1,
    },
    { name: 'approval to arrival, after a pause', against: 'DBOS', unit: 'ms', ...approval },
    { name: 'allowed HTTP action, round trip', against: 'DBOS, a workflow of one step', unit: 'ms', ...allowed },
  ];
}
