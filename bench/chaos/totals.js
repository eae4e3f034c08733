// Campaigns add up: `--record` keeps each one's figures in runs.jsonl, and `node bench/chaos/totals.js` sums them.
import { note, readLog } from './logs.js';

export function record({ seed, postgres, storm, production, seconds, actions, faults, unknown, broken }) {
  const terms = { seed, store: postgres ? 'postgres' : 'directory', storm, production };
  note(import.meta.dirname, 'runs', [{ ...terms, seconds, actions, faults, unknown, broken: Object.keys(broken) }]);
}

if (process.argv[1] === import.meta.filename) {
  const runs = readLog(import.meta.dirname, 'runs');
  const sums = { runs: runs.length, actions: 0, faults: 0, kinds: {}, stores: {} };
  for (const { store, actions, faults } of runs) {
    sums.actions += actions;
    for (const [name, count] of Object.entries(faults)) {
      const [kind] = name.split(' ');
      sums.faults += count;
      sums.kinds[kind] = (sums.kinds[kind] ?? 0) + count;
      sums.stores[store] = (sums.stores[store] ?? 0) + count;
    }
  }
  console.log(JSON.stringify({ ...sums, broken: runs.flatMap(({ broken }) => broken) }, null, 2));
}
