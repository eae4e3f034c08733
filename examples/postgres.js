// A scratch PostgreSQL, for the examples, the tests and the benchmark.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { tmpdir, userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { choosePort } from '../dist/temporal-config/ports.js';
import { tieToThisProcess } from '../dist/home/processes.js';
import { onPath } from '../dist/temporal-config/program.js';

const DEBIAN = '/usr/lib/postgresql';
const NOBODY = 65534;
export const PASSWORD = 'store-password-1f3a';

/** PostgreSQL refuses to run as root. */
const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};

function findPrograms() {
  const initdb = onPath('initdb');
  const debian = fs.existsSync(DEBIAN) ? fs.readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin')) : [];
  // Not in the user's cache: root's is closed to the user that the server runs as.
  const own = join(tmpdir(), `countersign-postgres-${process.getuid?.()}`);
  const folders = [...(initdb ? [dirname(fs.realpathSync(initdb))] : []), ...debian, join(own, 'bin')];
  return folders.find(runs) ?? (install(own) ? join(own, 'bin') : undefined);
}

function runs(folder) {
  try {
    userInfo(); // `initdb` needs a user who has a name, which a container's may not.
    execFileSync(join(folder, 'postgres'), ['--version'], { ...user, cwd: tmpdir(), stdio: 'ignore' });
    return true;
  } catch {
    return false;
  }
}

/** A conda environment cannot be moved, so each installer makes its own and the first to finish links it into place. */
function install(link) {
  const conda = ['micromamba', 'mamba', 'conda'].map((name) => onPath(name)).find(Boolean);
  if (!conda) return false;
  const folder = fs.mkdtempSync(`${link}-`);
  try {
    fs.chmodSync(folder, 0o755);
    const create = ['create', '-y', '-q', '-p', join(folder, 'env'), '--override-channels', '-c', 'conda-forge'];
    execFileSync(conda, [...create, 'postgresql'], { stdio: 'ignore', timeout: 300_000 });
    fs.symlinkSync(join(folder, 'env'), link);
  } catch {
    fs.rmSync(folder, { recursive: true, force: true });
  }
  return runs(join(link, 'bin'));
}

const programs = findPrograms();

/** Why there is no PostgreSQL to start, if there is none. */
export const whyNoPostgres = programs
  ? undefined
  : 'PostgreSQL is not installed, and could not be had from conda-forge';

/** A real PostgreSQL on loopback, with a password. `settings` are lines of its configuration, as NAME=VALUE. */
export async function startPostgres(settings = []) {
  if (whyNoPostgres) throw new Error(whyNoPostgres);
  const folder = fs.mkdtempSync(join(tmpdir(), 'countersign-pg-'));
  if (user.uid) fs.chownSync(folder, NOBODY, NOBODY);
  fs.writeFileSync(join(folder, 'password'), PASSWORD);
  const options = { ...user, cwd: folder, env: { LC_ALL: 'C' } };
  const init = ['-D', 'data', '-U', 'countersign', '-A', 'scram-sha-256', '--pwfile', 'password', '--no-sync'];
  execFileSync(join(programs, 'initdb'), init, { ...options, stdio: 'pipe' });
  const port = await choosePort(0, 'PostgreSQL');
  const urlOf = (database) => `postgres://countersign:${PASSWORD}@127.0.0.1:${port}/${database}`;
  const all = [`port=${port}`, 'listen_addresses=127.0.0.1', 'unix_socket_directories=', ...settings];
  let server;

  async function sql(text, url = urlOf('postgres')) {
    const client = new pg.Client(url).on('error', () => {});
    await client.connect();
    return (await client.query(text).finally(() => client.end())).rows;
  }

  async function start() {
    const args = ['-D', 'data', ...all.flatMap((setting) => ['-c', setting])];
    server = spawn(join(programs, 'postgres'), args, { ...options, stdio: ['ignore', 'ignore', 'pipe'] });
    tieToThisProcess(server);
    let log = '';
    server.stderr.on('data', (chunk) => (log += chunk));
    while (!(await sql('SELECT 1').catch(() => false))) {
      if (server.exitCode !== null) throw new Error(`PostgreSQL did not start:\n${log}`);
      await sleep(50);
    }
  }

  /** Ends it with no checkpoint and no flush, as a crash would. */
  async function crash() {
    if (server.kill('SIGQUIT')) await once(server, 'exit');
  }

  let databases = 0;
  await start();
  return {
    sql,
    start,
    crash,
    /** The URL of a new, empty database. */
    async newDatabase() {
      const name = `store${++databases}`;
      await sql(`CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    async stop() {
      await crash();
      fs.rmSync(folder, { recursive: true, force: true });
    },
  };
}
