// node plain-worker.js ADDRESS
import { fileURLToPath } from 'node:url';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { post } from './post.js';

Runtime.install({ logger: new DefaultLogger('ERROR') });

const worker = await Worker.create({
  connection: await NativeConnection.connect({ address: process.argv[2] }),
  taskQueue: 'plain',
  workflowsPath: fileURLToPath(new URL('plain-workflows.js', import.meta.url)),
  activities: { post },
  stickyQueueScheduleToStartTimeout: '1s',
});
process.on('disconnect', () => process.exit());
process.send({});
await worker.run();
