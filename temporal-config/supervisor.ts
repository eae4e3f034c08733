import { setTimeout as sleep } from 'node:timers/promises';
import { type Server, type ServerOptions, startServer } from './server.js';

/** Keeps a server that dies at every start from taking a whole core. */
const RESTART_PAUSE_MS = 250;

export interface KeptServer extends Pick<Server, 'address' | 'ui' | 'stop'> {
  /** Resolves after `stop`, and rejects if the server ended and could not be started again. */
  stopped: Promise<void>;
}

/** Runs the embedded server, and starts it again whenever it dies: on the same ports, where its workers look for it. */
export async function keepServer(options: ServerOptions): Promise<KeptServer> {
  let server = await startServer(options);
  const { address, ui } = server;
  const ports = { port: Number(address.split(':')[1]), uiPort: Number(ui?.split(':')[2]) };
  let wanted = true;
  const stopped = (async () => {
    for (await server.exited; wanted; await server.exited) {
      options.progress?.('The Temporal server ended. Starting it again.');
      await sleep(RESTART_PAUSE_MS);
      if (wanted) server = await startServer({ ...options, ...ports });
      if (!wanted) await server.stop();
    }
  })();
  const settled = stopped.catch(() => {});
  const stop = async (): Promise<void> => {
    wanted = false;
    await server.stop();
    await settled;
  };
  return { address, ui, stopped, stop };
}
