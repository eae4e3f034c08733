import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { LOOPBACK } from '../../temporal-config/ports.js';

/** The receiver's own count for one action. */
export interface Count {
  received: number;
  paid: number;
}

export interface Billing {
  url: string;
  countOf(ref: string): Count;
  /** Has the next call stall before it pays, until its caller hangs up. Resolves when that call has arrived. */
  stallNext(): Promise<void>;
  stop(): void;
}

/** A billing service that pays whatever it is sent. It does not deduplicate, so a repeat would show in its count. */
export async function startBilling(): Promise<Billing> {
  const counts = new Map<string, Count>();
  const countOf = (ref: string): Count => ({ received: 0, paid: 0, ...counts.get(ref) });
  let stalled: (() => void) | undefined;
  const server = createServer((request, response) => {
    const ref = String(request.headers['countersign-ref']);
    const { received, paid } = countOf(ref);
    counts.set(ref, { received: received + 1, paid: stalled ? paid : paid + 1 });
    request.resume();
    if (stalled) stalled();
    else response.writeHead(200, { 'content-type': 'application/json' }).end('{"paid":true}');
    stalled = undefined;
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  return {
    url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`,
    countOf,
    stallNext: () => new Promise((resolve) => (stalled = resolve)),
    stop: () => server.close().closeAllConnections(),
  };
}
