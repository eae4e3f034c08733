import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { type Client, connect } from '../../client/index.js';
import { Backend } from '../../client/temporal/session.js';
import { CountersignError, errorOf, type Fault } from '../../domain/base/fault.js';
import { writeWhole } from '../../home/files.js';
import { configPath } from '../../home/location.js';
import { addPrincipal } from '../../home/principals.js';
import { tieToThisProcess } from '../../home/processes.js';
import { initHome } from '../../home/starter.js';
import { withControlLog } from '../control.js';
import type { Ready } from '../services.js';
import type { Defer } from '../stopping.js';
import { type Billing, startBilling } from './billing.js';

export const BIN = fileURLToPath(new URL('../bin.js', import.meta.url));

/** Settings that could point the demo at a real cluster, store or gateway. */
const FOREIGN = /^(TEMPORAL_|COUNTERSIGN_(?!TEMPORAL_BIN$|LOG$))/i;

const configFor = (billing: string): string => `version: 1
default: approval
roles:
  agent: { can: [act], tools: ['*'] }
  lead: { can: [plan] }
  manager: { can: [approve, settle, retry] }
resources:
  billing: { type: http, url: '${billing}' }
  site: { type: files, root: site }
rules:
  - { id: refunds, target: 'billing:/refunds', decision: allow }
  - id: no-reason
    target: 'billing:/refunds'
    when: '!has(args.json.reason)'
    decision: warn
    message: a refund should give its reason
  - id: big-refund
    target: 'billing:/refunds'
    when: 'args.json.amount > 100'
    decision: approval
    message: refunds over 100 need a manager
`;

/** A command of the real command line, running in a process of its own. */
export interface Running<Answer = unknown> {
  pid: number | undefined;
  /** The first line that it prints. */
  answer: Promise<Answer>;
  end(signal: NodeJS.Signals): Promise<void>;
}

/** A scratch installation with its receiver and its three principals. It has no worker yet. */
export interface Stage extends Pick<Ready, 'ui' | 'gateway'>, Record<'agent' | 'lead' | 'manager', Client> {
  home: string;
  backend: Backend;
  billing: Billing;
  run: <Answer>(...args: string[]) => Running<Answer>;
}

export async function setStage(defer: Defer): Promise<Stage> {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'countersign-demo-')));
  defer(() => rmSync(home, { recursive: true, force: true, maxRetries: 5 }));
  const billing = await startBilling();
  defer(() => billing.stop());
  writeWhole(configPath(home), configFor(billing.url));
  mkdirSync(join(home, 'site'));
  initHome(home);

  const inherited = Object.entries(process.env).filter(([name]) => !FOREIGN.test(name));
  const env = { ...Object.fromEntries(inherited), COUNTERSIGN_HOME: home };
  const run = <Answer>(...args: string[]): Running<Answer> => launch<Answer>(args, env, defer);
  const { ui, gateway } = await run<Ready>('up', '--no-worker', '--port', '0').answer;
  const cast = async (role: string): Promise<Client> => {
    await withControlLog(home, (control) => addPrincipal(control, role, role), env);
    const client = connect({ home, as: role, env });
    defer(() => client.close());
    return client;
  };
  const backend = new Backend(home, env);
  defer(() => backend.close());
  const principals = { agent: await cast('agent'), lead: await cast('lead'), manager: await cast('manager') };
  return { home, ui, gateway, backend, billing, run, ...principals };
}

function launch<Answer>(args: string[], env: NodeJS.ProcessEnv, defer: Defer): Running<Answer> {
  const child = spawn(process.execPath, [BIN, ...args, '--json'], {
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
    // Out of Ctrl-C's reach, so that the demo stops the worker before the server.
    detached: process.platform !== 'win32',
  });
  tieToThisProcess(child);
  const closed = new Promise<void>((resolve) => child.once('close', () => resolve()).once('error', () => resolve()));
  const end = (signal: NodeJS.Signals): Promise<void> => {
    child.kill(signal);
    return closed;
  };
  // A worker has nothing to tidy, and must not wait on a call that the receiver has stalled.
  defer(() => end(args[0] === 'worker' ? 'SIGKILL' : 'SIGTERM'));
  const printed = new Promise<string>((resolve) => createInterface({ input: child.stdout }).once('line', resolve));
  const answer = Promise.race([printed, closed]).then((text) => {
    if (!text) throw new CountersignError('unavailable', `countersign ${args[0]} ended early`, 'See its output above.');
    const value = JSON.parse(text) as Answer & { error?: Fault };
    if (value.error) throw errorOf(value.error);
    return value;
  });
  return { pid: child.pid, answer, end };
}
