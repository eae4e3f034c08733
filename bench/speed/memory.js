// What the control log and the index cost, and how a list grows.
import { setTimeout as sleep } from 'node:timers/promises';
import { Backend } from '../../dist/client/temporal/backend.js';
import { tables, put, select } from '../../dist/store/index/tables.js';
import { all, allowedAction, post } from './measures.js';
import { startRig } from './rig.js';
import { inRuns, sideBySide, timed } from './sampling.js';

const PAGE = 50;
const SEALED_MS = 4000;

/** Runs `measure` on two new installations, whose workers get these settings. */
export async function withTwoRigs(first, second, measure) {
  const rigs = [await startRig(first), await startRig(second)];
  try {
    return await measure(...rigs);
  } finally {
    for (const rig of rigs) await rig.stop();
  }
}

export const memory = () =>
  withTwoRigs({}, { forgetful: true }, async (whole, without) => {
    const medians = await inRuns({ ours: await allowedAction(whole), theirs: await allowedAction(without) });
    const name = 'allowed action, with the log and the index';
    return [{ name, against: 'a worker with neither', unit: 'ms', ...medians, atMost: 1.05 }];
  });

/** Runs 1,000 real actions, and copies their rows under older times until the index has `thousands` times as many. */
async function fill(rig, thousands) {
  for (let batch = 0; batch < 10; batch++) {
    const task = await rig.task();
    all(
      'succeeded',
      ...(await rig.agent.actAll({ actions: Array.from({ length: 100 }, () => post(task, 'allowed')) })),
    );
  }
  await sleep(SEALED_MS);
  const backend = new Backend(rig.home, rig.env);
  rig.onStop(() => backend.close());
  const { database } = await backend.index();
  const rows = await database.read((query) => select(query, tables.actions));
  for (let copy = 1; copy < thousands; copy++) {
    const older = (time) => new Date(Date.parse(time) - copy * 60_000).toISOString();
    const copies = rows.map((row) => ({ ...row, ref: `${row.ref}-${copy}`, requestedAt: older(row.requestedAt) }));
    await database.write((query) => put(query, tables.actions, copies));
  }
  return () =>
    timed(async () => {
      const page = await rig.manager.listActions({ limit: PAGE, where: 'args.json.amount > 0' });
      if (page.length !== PAGE) throw new Error(`a page of ${page.length}`);
    });
}

export const list = () =>
  withTwoRigs({}, {}, async (large, small) => {
    const pages = { ours: await fill(large, 100), theirs: await fill(small, 1) };
    const medians = await sideBySide(pages, { warm: 50, rounds: 200 });
    return [{ name: 'a page of 100,000 actions', against: 'of 1,000', unit: 'ms', ...medians, atMost: 1.5 }];
  });
