// The processes that the benchmark measures, all on loopback and all in one scratch folder.
import { fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { parse } from 'yaml';
import { connect } from '../../dist/client/index.js';
import { writeAddresses } from '../../dist/home/addresses.js';
import { Backend } from '../../dist/client/temporal/backend.js';
import { addPrincipal } from '../../dist/home/principals.js';
import { startEncrypting } from '../../dist/home/data-keys.js';
import { initHome } from '../../dist/home/starter.js';
import { choosePort } from '../../dist/temporal-config/ports.js';
import { tieToThisProcess } from '../../dist/home/processes.js';
import { findProgram } from '../../dist/temporal-config/program.js';
import { startServer } from '../../dist/temporal-config/server.js';

export async function startRig(settings = {}) {
  const dir = mkdtempSync(join(tmpdir(), 'countersign-bench-'));
  const home = join(dir, 'home');
  const cleanups = [() => rmSync(dir, { recursive: true, force: true })];
  // Extra certificates would add the same tens of milliseconds to every process, which flatters a ratio.
  const kept = Object.entries(process.env).filter(
    ([name]) => !/^(TEMPORAL_|COUNTERSIGN_(?!TEMPORAL_BIN)|NODE_EXTRA_CA_CERTS)/.test(name),
  );
  const env = { ...Object.fromEntries(kept), COUNTERSIGN_HOME: home, ...settings.env };
  let chains = 0;

  const rig = {
    dir,
    home,
    env,
    onStop: (cleanup) => cleanups.unshift(cleanup),

    /** Starts a script beside this one, and waits for its first message. */
    async start(script, ...args) {
      const child = fork(new URL(script, import.meta.url), args, { env });
      const exited = once(child, 'exit');
      rig.onStop(() => child.kill('SIGKILL') && exited);
      const [said] = await Promise.race([
        once(child, 'message'),
        exited.then(() => Promise.reject(new Error(`${script} ended`))),
      ]);
      return Object.assign(child, said, { exited, again: () => rig.start(script, ...args) });
    },

    async restart(child) {
      child.kill('SIGKILL');
      await child.exited;
      return child.again();
    },

    /** When the next timed POST arrives. */
    arrival: () => once(rig.receiver, 'message').then(([{ arrived }]) => arrived),

    async plainClient(address) {
      const connection = await Connection.connect({ address });
      rig.onStop(() => connection.close());
      return Object.assign(new Client({ connection }).workflow, {
        worker: await rig.start('plain-worker.js', address),
      });
    },

    /** A dev server with no setting of ours, on a database as durable as ours. */
    async stockServer() {
      const port = await choosePort(0);
      const pragmas = ['journal_mode=WAL', 'synchronous=2'].flatMap((pragma) => ['--sqlite-pragma', pragma]);
      const args = [
        'server',
        'start-dev',
        '--headless',
        '--ip',
        '127.0.0.1',
        '--port',
        port,
        '--db-filename',
        join(dir, 'stock.db'),
        ...pragmas,
      ];
      const child = spawn(await findProgram(), args.map(String), { env, stdio: 'ignore' });
      tieToThisProcess(child);
      rig.onStop(() => child.kill('SIGKILL') && once(child, 'exit'));
      const address = `127.0.0.1:${port}`;
      for (let tries = 0; tries < 100; tries++, await sleep(200)) {
        const connection = await Connection.connect({ address, connectTimeout: 200 }).catch(() => undefined);
        if (connection) return connection.close().then(() => address);
      }
      throw new Error('the stock server did not start');
    },

    async task() {
      const id = `r${++chains}`;
      const tasks = [{ id: 't', goal: 'measure', assignee: 'agent', scope: ['*:**'], criteria: ['measured'] }];
      await rig.manager.openRequirement({ id, goal: 'measure', tasks });
      return `${id}/t`;
    },

    async stop() {
      for (const cleanup of cleanups) await cleanup();
    },
  };

  rig.receiver = await rig.start('receiver.js');
  rig.app = join(dir, 'app');
  mkdirSync(rig.app);
  initHome(home);
  const config = {
    version: 1,
    roles: {
      agent: { can: ['act'], tools: ['*'] },
      manager: { can: ['plan', 'approve'] },
      planner: { can: ['plan', 'act'], tools: ['*'] },
    },
    resources: {
      api: { type: 'http', url: rig.receiver.url },
      app: { type: 'files', root: rig.app },
      shell: { type: 'caller' },
      repo: { type: 'git', path: rig.app },
    },
    rules: [
      { id: 'small', target: 'api:/allowed/**', when: 'args.json.amount <= 100', decision: 'allow' },
      ...['short', 'long'].map((id) => ({
        ...{ id, target: `api:/allowed/${id}/**`, decision: 'deny' },
        limit: { sum: 'args.json.amount', per: 'actor', window: '24h', max: 1e9 },
      })),
    ],
    include: parse(
      readFileSync(new URL('../../packs/countersign.yaml', import.meta.url), 'utf8').replace('for: sh,', 'for: shell,'),
    ).include,
  };
  writeFileSync(join(home, 'countersign.yaml'), JSON.stringify(config));
  const server = await startServer({ home, port: 0, ui: false });
  rig.onStop(() => server.stop());
  rig.address = server.address;
  writeAddresses(home, { pid: process.pid, temporal: server.address });
  rig.worker = await rig.start('own-worker.js', home, JSON.stringify(settings));
  rig.control = new Backend(home, env).control;
  if (settings.encrypted) await startEncrypting(rig.control);
  for (const role of ['agent', 'manager', 'planner']) {
    await addPrincipal(rig.control, role, role);
    rig[role] = connect({ home, as: role, env });
    rig.onStop(() => rig[role].close());
  }
  rig.plain = await rig.plainClient(server.address);
  return rig;
}
