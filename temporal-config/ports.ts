import { type AddressInfo, createServer } from 'node:net';
import { codeOf, CountersignError, messageOf } from '../domain/base/fault.js';

export const LOOPBACK = '127.0.0.1';

/** Listens for a moment, to learn whether a port is free or, for port 0, which one is. */
function probe(port: number): Promise<number> {
  return new Promise((resolve, reject) => {
    // A worker that is trying to reconnect must not keep the probe open.
    const listener = createServer((socket) => socket.destroy()).once('error', reject);
    listener.listen(port, LOOPBACK, () => {
      const bound = (listener.address() as AddressInfo).port;
      listener.close(() => resolve(bound));
    });
  });
}

/** The port that was asked for. For port 0 it is the last one if that is free, so that workers reconnect, else any. */
export async function choosePort(wanted: number, purpose: string, last?: number): Promise<number> {
  try {
    return await (wanted === 0 && last ? probe(last).catch(() => probe(0)) : probe(wanted));
  } catch (error) {
    throw portFault(wanted, purpose, error);
  }
}

function portFault(port: number, purpose: string, error: unknown): CountersignError {
  const problem = codeOf(error) === 'EADDRINUSE' ? 'is taken' : `cannot be used: ${messageOf(error)}`;
  const help = 'Free that port, or run `countersign up --port 0` to pick free ports.';
  return new CountersignError('unavailable', `port ${port}, for ${purpose}, ${problem}`, help);
}
