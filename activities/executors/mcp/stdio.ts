import { spawn, type ChildProcessWithoutNullStreams } from 'node:child_process';
import { once } from 'node:events';
import {
  deserializeMessage,
  serializeMessage,
  type JSONRPCMessage,
  type Transport,
} from '@modelcontextprotocol/client';
import type { Capture } from '../capture.js';
import { linesOf, mended } from './messages.js';

/** How long a server gets to exit once its input has closed, and again once it has been told to. */
const GRACE_MS = 2000;

interface Program {
  command: string;
  args: string[];
  cwd: string;
  /** The whole environment. */
  env: Record<string, string>;
}

/** A server on standard input and output. The SDK's own transport shows a message only after rounding its numbers. */
export class ProgramTransport implements Transport {
  onmessage?: Transport['onmessage'];
  onerror?: Transport['onerror'];
  onclose?: Transport['onclose'];
  private child?: ChildProcessWithoutNullStreams;
  private exited?: Promise<unknown>;

  constructor(
    private readonly program: Program,
    private readonly complaints: Capture,
  ) {}

  /** By these two the SDK knows a transport for standard input and output. */
  get pid(): number | null {
    return this.child?.pid ?? null;
  }
  readonly stderr = null;

  async start(): Promise<void> {
    const { command, args, cwd, env } = this.program;
    const child = spawn(command, args, { cwd, env, windowsHide: true });
    const report = (error: Error): void => this.onerror?.(error);
    const closed = new Promise((resolve) => child.once('close', resolve));
    this.exited = new Promise((resolve) => child.once('exit', resolve).once('close', resolve));
    this.child = child.on('error', report);
    await once(child, 'spawn');
    child.stdin.on('error', report);
    child.stderr.on('data', (chunk: Buffer) => this.complaints.add(chunk));
    const read = this.read(child.stdout).catch(() => this.close());
    void Promise.all([read, closed]).then(() => this.onclose?.());
  }

  send(message: JSONRPCMessage): Promise<void> {
    const { child } = this;
    if (!child) return Promise.reject(new Error('the connection is closed'));
    return new Promise((resolve) => child.stdin.write(serializeMessage(message), () => resolve()));
  }

  async close(): Promise<void> {
    const { child } = this;
    this.child = undefined;
    if (child?.pid === undefined) return;
    child.stdin.end();
    const timers = (['SIGTERM', 'SIGKILL'] as const).map((signal, step) =>
      setTimeout(() => child.kill(signal), (step + 1) * GRACE_MS),
    );
    await this.exited;
    timers.forEach(clearTimeout);
  }

  private async read(output: AsyncIterable<Buffer>): Promise<void> {
    for await (const line of linesOf(output)) {
      try {
        this.onmessage?.(deserializeMessage(mended(line)));
      } catch (error) {
        // Servers print banners and logs among their messages.
        this.onerror?.(error as Error);
      }
    }
  }
}
