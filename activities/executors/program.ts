import { spawn, type ChildProcess } from 'node:child_process';
import { delimiter, isAbsolute } from 'node:path';
import type { Readable } from 'node:stream';
import { messageOf } from '../../domain/base/fault.js';
import { Capture } from './capture.js';
import { startTimer } from './timer.js';

/** How long a program gets to clean up after its time-out. */
const GRACE_MS = 1000;
/** How long to wait for the rest of the output, which something that the program left running may hold open. */
const DRAIN_MS = 500;

export interface Launch {
  program: string;
  argv: string[];
  cwd: string;
  /** The whole environment. */
  env: Record<string, string>;
  timeoutMs: number;
  /** Text, or an open file. Default: nothing to read. */
  input?: string | number;
  /** An open file that takes the standard output. */
  output?: number;
  outputBytes?: number;
  /** End the program if the worker dies, since nobody would be left to enforce its time-out. */
  tied?: boolean;
}

export interface Ending {
  /** Only a program that exited by itself, in time, has one. */
  exitCode?: number;
  /** False proves that it did nothing. */
  started: boolean;
  /** Something that it started still held its output when it had ended. */
  leftRunning?: boolean;
  /** Completes "the program …". */
  how: string;
  stdout: Capture;
  stderr: Capture;
}

/** The worker's PATH without relative entries, which would find programs in folders that agents write. */
export function workerPath(): string {
  return (process.env.PATH ?? '').split(delimiter).filter(isAbsolute).join(delimiter);
}

function signalGroup(child: ChildProcess, signal: NodeJS.Signals): void {
  try {
    if (child.pid !== undefined) process.kill(-child.pid, signal);
  } catch {
    // The group is gone, or this system has no groups.
    child.kill(signal);
  }
}

/** A shell waits on a pipe that only the worker holds open, and so notices even a SIGKILL. */
function tieGroup(child: ChildProcess): void {
  const argv = ['-c', 'read -r _; kill -KILL "-$0"', String(child.pid)];
  const watcher = spawn('/bin/sh', argv, { stdio: ['pipe', 'ignore', 'ignore'], detached: true, env: {} });
  watcher.on('error', () => undefined);
  child.once('close', () => watcher.kill('SIGKILL'));
}

/**
 * A job dies when it prints to a pipe that nobody reads. So a process that outlives the worker reads the rest, and ends
 * when the job does.
 */
function discardRest(stream: Readable): void {
  const reader = spawn('/bin/sh', ['-c', 'command -p cat'], {
    stdio: [stream, 'ignore', 'ignore'],
    detached: true,
    cwd: '/',
    env: {},
  });
  reader.on('error', () => undefined).unref();
  stream.destroy();
}

/** Runs a program in a process group of its own, with no shell. It never rejects. */
export function runProgram(launch: Launch): Promise<Ending> {
  const { program, argv, cwd, env, timeoutMs, input, output } = launch;
  const captures = { stdout: new Capture(launch.outputBytes), stderr: new Capture() };
  return new Promise((resolve) => {
    const unstarted = (error: unknown): void =>
      resolve({ ...captures, started: false, how: `could not be started: ${messageOf(error)}` });
    let child: ChildProcess;
    try {
      const stdin = typeof input === 'string' ? 'pipe' : (input ?? 'ignore');
      child = spawn(program, argv, { cwd, env, detached: true, stdio: [stdin, output ?? 'pipe', 'pipe'] });
    } catch (error) {
      return unstarted(error);
    }
    child.on('error', (error) => child.pid === undefined && unstarted(error));
    if (child.pid === undefined) return;
    if (launch.tied) tieGroup(child);
    child.stdin?.on('error', () => undefined).end(input);
    child.stdout?.on('data', (chunk: Buffer) => captures.stdout.add(chunk));
    child.stderr?.on('data', (chunk: Buffer) => captures.stderr.add(chunk));

    let late = false;
    let leftRunning = false;
    let timer = startTimer(timeoutMs, () => {
      late = true;
      signalGroup(child, 'SIGTERM');
      timer = setTimeout(() => signalGroup(child, 'SIGKILL'), GRACE_MS);
    });
    child.once('exit', () => {
      clearTimeout(timer);
      if (late) signalGroup(child, 'SIGKILL');
      // One more turn of the event loop first: on a busy worker, output may be waiting unread.
      const letGo = (): void => {
        for (const stream of [child.stdout, child.stderr]) {
          if (!stream?.readable) continue;
          leftRunning = true;
          discardRest(stream);
        }
      };
      timer = setTimeout(() => setImmediate(letGo), DRAIN_MS);
    });
    child.once('close', (exitCode, signal) => {
      clearTimeout(timer);
      const ended = { ...captures, started: true, leftRunning };
      if (late) resolve({ ...ended, how: `timed out after ${timeoutMs} ms` });
      else if (exitCode === null) resolve({ ...ended, how: `was ended by ${signal}` });
      else resolve({ ...ended, exitCode, how: `exited with ${exitCode}` });
    });
  });
}
