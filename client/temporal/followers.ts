import { addAbortListener, EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { workflowIdOf } from '../../domain/base/refs.js';

const IDLE_MS = 2000;
const AFTER_ERROR_MS = 250;

/** Long-polls one chain's history. The events are never read: that there are new ones is only a reason to ask again. */
class Follower extends EventEmitter {
  /** Counts the times that the history has grown. */
  version = 0;
  waiters = 0;
  idle?: NodeJS.Timeout;
  readonly stop = new AbortController();

  async follow(client: Client, requirement: string): Promise<void> {
    const request = {
      namespace: client.options.namespace,
      execution: { workflowId: workflowIdOf(requirement) },
      waitNewEvent: true,
    };
    const { signal } = this.stop;
    let nextPageToken: Uint8Array | undefined;
    while (!signal.aborted) {
      // The SDK never removes its listener, so each call gets a signal of its own.
      const call = new AbortController();
      const listening = addAbortListener(signal, () => call.abort());
      const page = await client
        .withAbortSignal(call.signal, () =>
          client.workflowService.getWorkflowExecutionHistory({ ...request, nextPageToken }),
        )
        .catch(() => undefined);
      listening[Symbol.dispose]();
      // With no token the run has ended, and the next request finds the run after it.
      nextPageToken = page?.nextPageToken?.length ? page.nextPageToken : undefined;
      if (page?.history?.events?.length) this.emit('grown', ++this.version);
      if (!nextPageToken) await sleep(AFTER_ERROR_MS, undefined, { signal }).catch(() => undefined);
    }
  }
}

/** Wakes those who wait on a chain. All of one process's waiters on a chain share one long poll. */
export class Followers {
  private readonly byChain = new Map<string, Follower>();

  constructor(private readonly client: Client) {}

  /** A mark to take before reading a chain, so that `changed` also notices what happened during the read. */
  mark(requirement: string): number {
    return this.byChain.get(requirement)?.version ?? -1;
  }

  /** Resolves when the history has grown since `mark`, or when `signal` is aborted. */
  async changed(requirement: string, mark: number, signal: AbortSignal): Promise<void> {
    const follower = this.byChain.get(requirement) ?? this.begin(requirement);
    follower.waiters += 1;
    clearTimeout(follower.idle);
    if (follower.version <= Math.max(mark, 0)) await once(follower, 'grown', { signal }).catch(() => undefined);
    if (--follower.waiters === 0) follower.idle = setTimeout(() => this.end(requirement), IDLE_MS).unref();
  }

  close(): void {
    for (const requirement of [...this.byChain.keys()]) this.end(requirement);
  }

  private begin(requirement: string): Follower {
    const follower = new Follower().setMaxListeners(0);
    this.byChain.set(requirement, follower);
    void follower.follow(this.client, requirement);
    return follower;
  }

  private end(requirement: string): void {
    this.byChain.get(requirement)?.stop.abort();
    this.byChain.delete(requirement);
  }
}
