// node own-worker.js HOME
import { startWorker } from '../../dist/worker/worker.js';

await startWorker({ home: process.argv[2] });
process.on('disconnect', () => process.exit());
process.send({});
