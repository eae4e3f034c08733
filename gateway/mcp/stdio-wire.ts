import { EventEmitter, once } from 'node:events';
import { PassThrough } from 'node:stream';
import { finished } from 'node:stream/promises';
import {
  isJSONRPCNotification,
  isJSONRPCRequest,
  isJSONRPCResponse,
  type JSONRPCMessage,
} from '@modelcontextprotocol/server';
import { StdioServerTransport } from '@modelcontextprotocol/server/stdio';

/** Standard input and output. The SDK drops its open requests when its input ends, so it reads a copy that never does. */
export class StdioWire extends StdioServerTransport {
  /** The ids of unanswered requests, and the work that must be finished before the process exits. */
  private readonly open = new Set<unknown>();
  private readonly events = new EventEmitter();

  constructor(private readonly input = new PassThrough()) {
    super(input);
  }

  override async start(): Promise<void> {
    const { onmessage } = this;
    this.onmessage = (message) => {
      // A subscription is a request that is never answered.
      if (isJSONRPCRequest(message) && message.method !== 'subscriptions/listen') this.open.add(message.id);
      onmessage?.(message);
      if (isJSONRPCNotification(message) && message.method === 'notifications/cancelled') {
        this.settle(message.params?.requestId);
      }
    };
    await super.start();
    process.stdin.pipe(this.input, { end: false });
  }

  override async send(message: JSONRPCMessage): Promise<void> {
    try {
      await super.send(message);
      // On some systems a pipe takes its bytes later, and an exit would lose them.
      await new Promise((resolve) => process.stdout.write('', resolve));
    } finally {
      if (isJSONRPCResponse(message)) this.settle(message.id);
    }
  }

  override async close(): Promise<void> {
    process.stdin.destroy();
    await super.close();
    for (const id of this.open) if (!(id instanceof Promise)) this.settle(id);
  }

  /** Keeps `drained` waiting for work that may outlast its request. */
  finishing<T>(work: Promise<T>): Promise<T> {
    this.open.add(work);
    return work.finally(() => this.settle(work));
  }

  /** Resolves once the input has ended and every answer is written, or `withinMs` after the input's end. */
  async drained(withinMs: number): Promise<void> {
    await finished(process.stdin, { writable: false }).catch(() => undefined);
    // The last request may lack its line break.
    this.input.write('\n');
    await new Promise(setImmediate);
    const late = setTimeout(() => this.events.emit('idle'), withinMs);
    if (this.open.size > 0) await once(this.events, 'idle');
    clearTimeout(late);
  }

  private settle(id: unknown): void {
    this.open.delete(id);
    if (this.open.size === 0) this.events.emit('idle');
  }
}
