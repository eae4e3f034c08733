// node plain-worker.js ADDRESS
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';

Runtime.install({ logger: new DefaultLogger('ERROR') });
const post = (url) =>
  new Promise((resolve, reject) => {
    const sent = request(url, { method: 'POST', headers: { 'content-type': 'application/json' } }, (answer) =>
      resolve(text(answer)),
    );
    sent.on('error', reject).end('{"amount":1}');
  });

const worker = await Worker.create({
  connection: await NativeConnection.connect({ address: process.argv[2] }),
  taskQueue: 'plain',
  workflowsPath: fileURLToPath(new URL('plain-workflows.js', import.meta.url)),
  activities: { post },
});
process.on('disconnect', () => process.exit());
process.send({});
await worker.run();
