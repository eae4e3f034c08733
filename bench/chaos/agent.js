// An agent. Each message is one call: it asks, keeps asking with the same keys until it hears, and logs what it was told.
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../dist/client/index.js';
import { note } from './logs.js';

const { dir, home, name } = JSON.parse(process.argv[2]);
const client = connect({ home, as: 'agent' });
const tell = (answers) =>
  note(
    dir,
    name,
    answers.map(({ ref, state, error }) => ({ ref, state, error, at: Date.now() })),
  );

function send(requests, wait) {
  if (requests.length > 1) return client.actAll({ actions: requests, wait });
  return client[requests[0].steps ? 'actSequence' : 'act']({ ...requests[0], wait });
}

async function ask(requests, wait) {
  for (; ; await sleep(250)) {
    const answers = await send(requests, wait).catch((error) =>
      requests.map(({ task, key }) => ({ ref: `${task}/${key}`, error: error.toJSON() })),
    );
    tell([answers].flat());
    if (![answers].flat().some(({ error }) => error?.code === 'unavailable')) return [answers].flat();
  }
}

async function call({ requests, cancels }) {
  if (cancels) {
    const [{ ref }] = await ask(requests, '0');
    // It races the try, so it may well be too late.
    await client.cancel({ ref }).then(
      (answer) => tell([answer]),
      () => undefined,
    );
  }
  for (let open = requests; open.length > 0;) {
    const answers = await ask(open, '30s');
    open = open.filter((_, index) => answers[index].state === 'running');
  }
}

process.on('message', (job) => call(job).then(() => process.send({ done: job.id })));
process.send({});
