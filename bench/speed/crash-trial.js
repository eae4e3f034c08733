// Each contender's process is killed after its POST has arrived and before it is answered, and is started again.
import { randomUUID } from 'node:crypto';
import { startDbos } from './dbos.js';
import { all, post } from './measures.js';

const TRIALS = 5;

export async function crashTrial(rig) {
  const dbos = await startDbos(rig);
  const task = await rig.task();
  const interrupted = async (approve, restart) => {
    await Promise.all([rig.arrival(), approve()]);
    await restart();
  };
  const contenders = {
    async Countersign(path) {
      const { ref, digest } = await rig.agent.act({ ...post(task, 'crash'), target: `api:${path}` });
      await interrupted(
        () => rig.manager.approve({ ref, digest, wait: '0' }),
        async () => (rig.worker = await rig.restart(rig.worker)),
      );
      all('unknown', await rig.agent.show({ ref, wait: '60s' }));
    },
    async 'plain Temporal'(path) {
      const handle = await rig.plain.start('approval', {
        workflowId: randomUUID(),
        taskQueue: 'plain',
        args: [rig.receiver.url + path],
      });
      await interrupted(
        () => handle.signal('approve'),
        async () => (rig.plain.worker = await rig.restart(rig.plain.worker)),
      );
      await handle.result();
    },
    async DBOS(path) {
      const id = randomUUID();
      await dbos.ask('start', { id, url: rig.receiver.url + path, held: true });
      await interrupted(() => dbos.ask('approve', { id }), dbos.restart);
      await dbos.ask('result', { id });
    },
  };

  console.log('\n| Killed between delivery and answer | Deliveries in each trial |\n|---|---|');
  for (const [name, trial] of Object.entries(contenders)) {
    const counts = [];
    for (let number = 0; number < TRIALS; number++) {
      const path = `/crash/${randomUUID()}`;
      await trial(path);
      counts.push(await (await fetch(rig.receiver.url + path)).json());
    }
    console.log(`| ${name} | ${counts.join(', ')} |`);
  }
  return [];
}
