// The usual approval pattern on DBOS: a workflow waits for a message, and then runs one step. node app.js POSTGRES_URL
import { DBOS } from '@dbos-inc/dbos-sdk';
import { post } from '../speed/post.js';

const WAIT_SECONDS = 600;

const action = DBOS.registerWorkflow(
  async (url, held) => {
    if (held) await DBOS.recv('approve', WAIT_SECONDS);
    return DBOS.runStep(() => post(url), { name: 'post' });
  },
  { name: 'action' },
);

const batch = DBOS.registerWorkflow(
  async (url, count) =>
    void (await Promise.allSettled(
      Array.from({ length: count }, () => DBOS.runStep(() => post(url), { name: 'post' })),
    )),
  { name: 'batch' },
);

const verbs = {
  steps: ({ url, count }) => batch(url, count),
  workflows: ({ url, count }) => Promise.all(Array.from({ length: count }, () => action(url, false))),
  start: async ({ id, url, held }) => void (await DBOS.startWorkflow(action, { workflowID: id })(url, held)),
  run: ({ url }) => action(url, false),
  approve: ({ id }) => DBOS.send(id, true, 'approve'),
  result: ({ id }) => DBOS.retrieveWorkflow(id).getResult(),
};

DBOS.setConfig({ name: 'bench', systemDatabaseUrl: process.argv[2], runAdminServer: false, logLevel: 'error' });
await DBOS.launch();
process.on('message', ({ verb, ...input }) => verbs[verb](input).then(() => process.send({})));
process.on('disconnect', () => process.exit());
process.send({});
