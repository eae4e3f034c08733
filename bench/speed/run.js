// npm run bench [-- MEASURE...]: exits 1 if a ratio misses its target.
import { availableParallelism, cpus, loadavg } from 'node:os';
import { crashTrial } from './crash-trial.js';
import { dbos } from './dbos.js';
import { gateway } from './gateway.js';
import { inbox } from './inbox.js';
import { limit } from './limits.js';
import { allowed, approval, batch, show, ticket, verify } from './measures.js';
import { workers } from './workers.js';
import { list, memory } from './memory.js';
import { production } from './production.js';
import { startRig } from './rig.js';
import { sequence } from './sequence.js';

const measures = {
  allowed,
  ticket,
  approval,
  batch,
  show,
  gateway,
  memory,
  list,
  limit,
  sequence,
  inbox,
  production,
  verify,
  workers,
  dbos,
  crash: crashTrial,
};
const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(measures);
const unknown = wanted.find((name) => !Object.hasOwn(measures, name));
if (unknown) {
  console.error(`There is no measure "${unknown}". Known: ${Object.keys(measures).join(', ')}.`);
  process.exit(2);
}

console.log(
  `${availableParallelism()} cores (${cpus()[0].model}), Node ${process.version}, load ${loadavg()[0].toFixed(1)} before the start\n`,
);
console.log('| Measure | Countersign | Against | | Ratio | Target |\n|---|---|---|---|---|---|');
const rig = await startRig();
try {
  for (const measure of wanted) {
    for (const { name, against, unit, ours, theirs, atMost = Infinity, atLeast = 0 } of await measures[measure](rig)) {
      const ratio = ours / theirs;
      const met = ratio <= atMost && ratio >= atLeast;
      const target = (atLeast > 0 && `at least ${atLeast}`) || (atMost < Infinity && `at most ${atMost}`) || 'none';
      const figure = (value) => `${value.toFixed(value < 100 ? 1 : 0)} ${unit}`;
      console.log(
        `| ${name} | ${figure(ours)} | ${against} | ${figure(theirs)} | ${ratio.toFixed(2)} | ${target}${met ? '' : ': MISSED'} |`,
      );
      if (!met) process.exitCode = 1;
    }
  }
} finally {
  await rig.stop();
}
