import { execFile, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { stringify } from 'yaml';
import { connect } from '../../client/index.js';
import { Backend } from '../../client/temporal/session.js';
import { READ_AHEAD } from '../../domain/chain/protocol.js';
import { writeAddresses } from '../../home/addresses.js';
import { writeWhole } from '../../home/files.js';
import { addPrincipal } from '../../home/principals.js';
import { initHome } from '../../home/starter.js';
import { Ledger } from '../../store/ledger.js';
import { openStore } from '../../store/open.js';
import { findProgram } from '../../temporal-config/program.js';
import { startServer } from '../../temporal-config/server.js';
import { startReceiver } from './receiver.js';

export const BIN = fileURLToPath(new URL('../../dist/cli/bin.js', import.meta.url));
const WORKER = fileURLToPath(new URL('./worker.js', import.meta.url));

export const ROLES = {
  agent: { can: ['act'], tools: ['*'] },
  lead: { can: ['plan', 'act'], tools: ['*'] },
  manager: { can: ['plan', 'approve', 'settle', 'retry'] },
  operator: { can: ['settle'] },
};

/** The environment without any setting that would point a test at a real installation. */
export function cleanEnv(more = {}) {
  const foreign = /^(TEMPORAL_|COUNTERSIGN_(?!TEMPORAL_BIN|LOG))/;
  return { ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !foreign.test(name))), ...more };
}

/** Polls until `read` gives something truthy, and returns that. */
export async function eventually(read, what = String(read), withinMs = 60_000) {
  for (const deadline = Date.now() + withinMs; Date.now() < deadline; await sleep(50)) {
    const value = await read();
    if (value) return value;
  }
  throw new Error(`gave up waiting for: ${what}`);
}

/** Queries through one of Temporal's own handles, and asks again if the query came between workflow tasks. */
export const query = (handle, ...asked) =>
  eventually(() =>
    handle.query(...asked).catch((error) => {
      if (!error.message.includes(READ_AHEAD)) throw error;
    }),
  );

/** Once its journal is sealed, a chain has no workflow task to come. */
export const untilSealed = (handle) =>
  eventually(async () => (await query(handle, 'read', { journal: true })).journal.events.length === 0);

export function run(file, args, { input = '', ...options } = {}) {
  return new Promise((resolve) => {
    const child = execFile(file, args, { maxBuffer: 2 ** 28, timeout: 100_000, ...options }, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
    child.stdin.on('error', () => undefined).end(input);
  });
}

/**
 * A real installation in a scratch folder: Temporal, a worker and a receiver, each in its own process. It has the
 * principals agent, lead, manager and operator, the resources `app` (files) and `api` (the receiver), and allows by
 * default. `config` is laid over that, and may be a function of the stack. Start one for a whole test file.
 */
export async function startStack({ config = {}, env = {}, worker = true, ui = false } = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'countersign-test-')));
  const home = join(dir, 'home');
  const app = join(dir, 'app');
  mkdirSync(app);
  initHome(home);
  for (const role of Object.keys(ROLES)) addPrincipal(home, role, role);
  const clients = new Map();
  let requirements = 0;

  const stack = {
    dir,
    home,
    app,
    env: cleanEnv({ COUNTERSIGN_HOME: home, ...env }),
    receiver: await startReceiver(),
    server: undefined,
    workers: [],

    /** Rewrites the configuration: the stack's own, with `change` laid over it. */
    configure(change = {}) {
      const own = typeof config === 'function' ? config(stack) : config;
      const resources = { app: { type: 'files', root: app }, api: { type: 'http', url: stack.receiver.url } };
      const whole = { version: 1, default: 'allow', ...own, ...change };
      whole.roles = { ...ROLES, ...own.roles, ...change.roles };
      whole.resources = { ...resources, ...own.resources, ...change.resources };
      writeWhole(join(home, 'countersign.yaml'), stringify(whole, { aliasDuplicateObjects: false }));
    },

    /** The client of a principal, who is added first if a role is given. */
    as(name, role) {
      if (role) addPrincipal(home, name, role);
      if (!clients.has(name)) clients.set(name, connect({ home, as: name, env: stack.env }));
      return clients.get(name);
    },

    /** Opens a new requirement with one task, which lead owns and agent carries out. Returns REQ/TASK. */
    async task(terms = {}) {
      const id = `r${++requirements}`;
      const task = { id: 't', goal: 'a task', assignee: 'agent', scope: ['*:**'], criteria: ['it works'], ...terms };
      await stack.as('lead').openRequirement({ id, goal: 'a requirement', tasks: [task] });
      return `${id}/${task.id}`;
    },

    /** The agent asks for a POST to the receiver. */
    post(task, path, more = {}) {
      return stack
        .as('agent')
        .act({ task, tool: 'http.request', target: `api:${path}`, args: { method: 'POST' }, ...more });
    },

    /** Waits until an action is in this state. */
    reaches: (ref, state) =>
      eventually(async () => {
        const action = await stack.as('agent').show({ ref });
        return action.state === state && action;
      }, `${ref} to be ${state}`),

    /** Runs the built command line. With --json, `json` is what it printed. */
    async cli(args, options = {}) {
      const result = await run(process.execPath, [BIN, ...args], { ...options, env: { ...stack.env, ...options.env } });
      return { ...result, json: args.includes('--json') && result.stdout ? JSON.parse(result.stdout) : undefined };
    },

    /** Runs Temporal's own command line against the stack's server. */
    async temporalCli(args) {
      return run(await findProgram(), [...args, '--address', stack.server.address], { env: stack.env });
    },

    /** Temporal's own client. */
    temporal: async () => (await backend.chains()).client,
    ledger: async () => new Ledger(await openStore(home, stack.env)),

    /** The events of a requirement's journal, sealed or not. */
    async journal(id) {
      const { sealed, events } = (await (await backend.chains()).read(id.split('/')[0], { journal: true })).journal;
      const before = [];
      for await (const { entries } of (await backend.ledger()).segmentsBack(sealed.segment)) before.unshift(...entries);
      return [...before.map(({ event }) => event), ...events];
    },

    async startServer() {
      stack.server = await startServer({ home, port: 0, uiPort: 0, ui });
      writeAddresses(home, { pid: process.pid, temporal: stack.server.address, ui: stack.server.ui });
    },

    /** Starts a worker. With `trap: [SIGNAL, POINT]` it stops itself there, and `struck` resolves: see worker.js. */
    async startWorker({ trap = [], env: more = {} } = {}) {
      const child = spawn(process.execPath, [WORKER, home, ...trap], { env: { ...stack.env, ...more } });
      const exited = new Promise((resolve) => child.once('exit', resolve));
      const output = createInterface({ input: child.stdout });
      const said = (word) => new Promise((resolve) => output.on('line', (text) => text === word && resolve()));
      const signal = (name) => (child.kill(name), exited);
      const started = {
        pid: child.pid,
        log: '',
        struck: said('struck'),
        exited,
        kill: () => signal('SIGKILL'),
        stop: () => signal('SIGTERM'),
      };
      Object.assign(started, { freeze: () => child.kill('SIGSTOP'), wake: () => child.kill('SIGCONT') });
      child.stderr.on('data', (text) => {
        started.log += text;
        if (process.env.COUNTERSIGN_LOG) process.stderr.write(text);
      });
      stack.workers.push(started);
      await Promise.race([
        said('ready'),
        exited.then(() => Promise.reject(new Error(`the worker ended: ${started.log}`))),
      ]);
      return started;
    },

    /** Kills every worker. */
    killWorkers: () => Promise.all(stack.workers.splice(0).map((one) => one.kill())),

    async stop() {
      await Promise.all([backend, ...clients.values()].map((client) => client.close()));
      await Promise.all([stack.killWorkers(), stack.receiver.stop()]);
      await stack.server?.stop();
      rmSync(dir, { recursive: true, force: true });
    },
  };
  const backend = new Backend(home, stack.env);
  try {
    stack.configure();
    await stack.startServer();
    if (worker) await stack.startWorker();
  } catch (error) {
    await stack.stop();
    throw error;
  }
  return stack;
}
