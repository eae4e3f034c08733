// Replays recorded histories on the built workflow code: node replay.js [--rename STEP] FILE...
// With --rename, the code first gets another name for that step. Temporal's runtime cannot live inside Jest.
import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { parseArgs } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { Worker } from '@temporalio/worker';
import { installLogger } from '../../dist/worker/logger.js';
import { workflowBundle } from '../../dist/worker/worker.js';

const { values, positionals: files } = parseArgs({ allowPositionals: true, options: { rename: { type: 'string' } } });
const histories = files.map((file) => JSON.parse(gunzipSync(readFileSync(file))));
const { code } = workflowBundle();
const options = { workflowBundle: { code: values.rename ? code.replaceAll(`'${values.rename}'`, "'other'") : code } };

installLogger();
const report = { replayed: 0, failed: {} };
for await (const { error } of Worker.runReplayHistories(options, histories)) {
  if (error) report.failed[basename(files[report.replayed])] = error.message;
  report.replayed += 1;
}
console.log(JSON.stringify(report));
