import { isJSONRPCNotification, isJSONRPCRequest, type RequestId } from '@modelcontextprotocol/server';

/** The calls that are open on this gateway. Over HTTP a client cancels one in a request of its own. */
export class Cancellations {
  private readonly open = new Map<string, AbortController>();

  /** Runs a call, with a signal that its client's cancellation aborts. */
  async during<T>(client: string, id: RequestId, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const [key, call] = [JSON.stringify([client, id]), new AbortController()];
    this.open.set(key, call);
    try {
      return await work(call.signal);
    } finally {
      if (this.open.get(key) === call) this.open.delete(key);
    }
  }

  /** Acts on the cancellations among a client's messages. */
  hear(client: string, messages: unknown[]): void {
    for (const message of messages) {
      if (!isJSONRPCNotification(message) || message.method !== 'notifications/cancelled') continue;
      this.open.get(JSON.stringify([client, message.params?.requestId]))?.abort(message.params?.reason);
    }
  }
}

export const opensSession = (messages: unknown[]): boolean =>
  messages.some((message) => isJSONRPCRequest(message) && message.method === 'initialize');
