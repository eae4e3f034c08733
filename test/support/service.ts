import { execFileSync, spawn } from 'node:child_process';
import { markOf, tieToThisProcess } from '../../home/processes.js';
import { BIN, eventually } from './processes.js';

/** Every process below `pid`, marked so that `isAlive` can tell later whether it is still there. */
export function descendantsOf(pid) {
  const rows = execFileSync('ps', ['-A', '-ww', '-o', 'pid=', '-o', 'ppid=', '-o', 'args='], { encoding: 'utf8' });
  const all = [...rows.matchAll(/^ *(\d+) +(\d+) (.*)$/gm)];
  const below = (parent) =>
    all.filter((row) => Number(row[2]) === parent).flatMap((row) => [row, ...below(Number(row[1]))]);
  return below(pid).map((row) => ({ ...markOf(Number(row[1])), args: row[3] }));
}

/** Runs a command that stays up, such as `up`, in a process group of its own as a shell would. */
export function startService(args, env) {
  const child = spawn(process.execPath, [BIN, ...args], { env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  tieToThisProcess(child);
  let ended = false;
  const service = {
    pid: child.pid,
    stdout: '',
    stderr: '',
    /** Its exit code, or the signal that ended it. */
    exited: new Promise((resolve) => child.once('close', (code, signal) => resolve(code ?? signal))),
    /** Waits until it has printed this. */
    says: (text) =>
      eventually(() => {
        if (`${service.stdout}${service.stderr}`.includes(text)) return true;
        if (ended) throw new Error(`${args[0]} ended without saying ${text}:\n${service.stdout}${service.stderr}`);
      }, `${args[0]} to say ${text}`),
    ready: () => service.says('"ready":true').then(() => JSON.parse(service.stdout)),
    signal: (name) => (child.kill(name), service.exited),
    pressCtrlC: () => (process.kill(-child.pid, 'SIGINT'), service.exited),
  };
  child.once('close', () => (ended = true));
  for (const name of ['stdout', 'stderr']) child[name].on('data', (text) => (service[name] += text));
  return service;
}
