import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { spawn } from 'node:child_process';
import { afterAll, afterEach, expect, test } from '@jest/globals';
import { Client, Connection } from '@temporalio/client';
import { writeAddresses } from '../../../home/addresses.js';
import { writeJson } from '../../../home/files.js';
import { temporalSettings } from '../../../temporal-config/connection.js';
import { lockDatabase } from '../../../temporal-config/lock.js';
import { checkNamespace } from '../../../temporal-config/namespace.js';
import { isAlive, markOf } from '../../../temporal-config/processes.js';
import { startServer } from '../../../temporal-config/server.js';

const scratch = fs.mkdtempSync(join(tmpdir(), 'countersign-server-'));
const newHome = () => fs.mkdtempSync(join(scratch, 'a home?#-'));
const portOf = (address) => Number(address.split(':').at(-1));
const undo = [];

async function start(options) {
  const server = await startServer({ port: 0, ui: false, ...options });
  undo.push(() => server.stop());
  return server;
}

async function kill(server) {
  process.kill(server.pid, 'SIGKILL');
  await server.exited;
}

async function clientOf({ address }) {
  const connection = await Connection.connect({ address });
  undo.push(() => connection.close());
  return new Client({ connection });
}

async function occupy(port) {
  const listener = createServer((socket) => socket.destroy());
  await once(listener.listen(port, '127.0.0.1'), 'listening');
  undo.push(() => listener.close());
  return listener.address().port;
}

function bystander() {
  const child = spawn('sleep', ['60']);
  undo.push(() => child.kill());
  return markOf(child.pid);
}

const leaveLock = (folder, holder) => writeJson(join(folder, 'lock.1'), { type: 'server-lock', version: 1, ...holder });

afterEach(() => Promise.all(undo.splice(0).map((step) => step())));
afterAll(() => fs.rmSync(scratch, { recursive: true, force: true }));

test('a killed server comes back with all it acknowledged, at the same address or, if that is taken, another', async () => {
  const home = newHome();
  const first = await start({ home, ui: true });
  expect((await fetch(first.ui)).status).toBe(200);
  const searchAttributes = { CountersignNeeds: ['waiting'] };
  await (await clientOf(first)).workflow.start('any', { workflowId: 'kept', taskQueue: 'none', searchAttributes });
  await kill(first);
  expect(fs.statSync(join(home, 'temporal/temporal.db-wal')).size).toBeGreaterThan(0);

  const second = await start({ home, ui: true });
  expect([second.address, second.ui]).toEqual([first.address, first.ui]);
  await kill(second);

  await occupy(portOf(first.address));
  const third = await start({ home });
  expect(third.address).not.toBe(first.address);
  expect(await (await clientOf(third)).workflow.getHandle('kept').describe()).toMatchObject({ searchAttributes });
  const report = await checkNamespace({ connection: { address: third.address }, namespace: 'default' });
  expect(report).toMatchObject({ retentionDays: 3650, warnings: [] });
});

test('of several starters on one home one wins, though an earlier first start was cut short', async () => {
  const home = newHome();
  fs.mkdirSync(join(home, 'temporal'));
  for (const name of ['unfinished', 'temporal.db']) fs.writeFileSync(join(home, 'temporal', name), '');
  const results = await Promise.allSettled([start({ home }), start({ home }), start({ home })]);
  const refusals = results.flatMap(({ reason }) => reason?.message ?? []);
  expect(refusals).toEqual(Array(2).fill(expect.stringContaining('a server is already running')));
});

test('a damaged database is reported, and left as it is', async () => {
  const home = newHome();
  const database = join(home, 'temporal/temporal.db');
  const damage = 'not a database '.repeat(100);
  fs.mkdirSync(join(home, 'temporal'));
  fs.writeFileSync(database, damage);
  await expect(start({ home })).rejects.toThrow(/^the Temporal server did not start: .*not a database/);
  expect(fs.readFileSync(database, 'utf8')).toBe(damage);
});

test('a taken port is named, and the home stays free for the next start', async () => {
  const [home, port] = [newHome(), await occupy(0)];
  await expect(start({ home, port })).rejects.toThrow(`port ${port}, for the Temporal server, is taken`);
  await expect(start({ home, ui: true, uiPort: port })).rejects.toThrow(
    `port ${port}, for Temporal's Web UI, is taken`,
  );
});

test('a server that outlived its starter is ended before another may start', async () => {
  const [folder, server] = [newHome(), bystander()];
  leaveLock(folder, { owner: { pid: process.pid, began: 'earlier' }, server });
  await lockDatabase(folder);
  expect(isAlive(server)).toBe(false);
});

test('a process that only has the id of an old server is left alone', async () => {
  const [folder, stranger] = [newHome(), bystander()];
  leaveLock(folder, { server: { pid: stranger.pid, began: 'earlier' } });
  await lockDatabase(folder);
  expect(isAlive(stranger)).toBe(true);
});

test("the cluster is the one in Temporal's variables, else the home's, and is never guessed", async () => {
  const home = newHome();
  const help = expect.stringContaining('countersign up');
  await expect(temporalSettings(home, {})).rejects.toMatchObject({ code: 'unavailable', help });
  writeAddresses(home, { pid: 1, temporal: 'embedded:1' });
  expect(await temporalSettings(home, { TEMPORAL_ADDRESS: '', TEMPORAL_NAMESPACE: 'other' })).toMatchObject({
    connection: { address: 'embedded:1' },
    namespace: 'default',
    taskQueue: 'countersign',
    outside: false,
  });
  const env = {
    TEMPORAL_ADDRESS: 'outside:2',
    TEMPORAL_NAMESPACE: 'n',
    TEMPORAL_API_KEY: '',
    COUNTERSIGN_TASK_QUEUE: 'q',
  };
  const expected = { connection: { address: 'outside:2' }, namespace: 'n', taskQueue: 'q', outside: true };
  expect(await temporalSettings(home, env)).toEqual(expected);
});

test("a profile in Temporal's own file selects a cluster, and a broken file is named without its key", async () => {
  const env = { TEMPORAL_CONFIG_FILE: join(scratch, 'temporal.toml'), TEMPORAL_PROFILE: 'cloud' };
  fs.writeFileSync(env.TEMPORAL_CONFIG_FILE, '[profile.cloud]\naddress = "outside:2"\napi_key = "hunter2"\n');
  const { connection } = await temporalSettings(scratch, env);
  expect(connection).toEqual({ address: 'outside:2', apiKey: 'hunter2', tls: true });
  fs.writeFileSync(env.TEMPORAL_CONFIG_FILE, '[profile.cloud]\napi_key = hunter2\n');
  const error = await temporalSettings(scratch, env).catch((error) => error);
  expect(error.code).toBe('invalid_input');
  expect(error.message).not.toContain('hunter2');
});
