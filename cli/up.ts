import type { Command } from 'commander';
import { invocationOf, wholeNumber } from './invocation.js';

function stopSignal(): Promise<void> {
  return new Promise((resolve) => ['SIGINT', 'SIGTERM'].forEach((signal) => process.once(signal, () => resolve())));
}

export function register(program: Command): void {
  program
    .command('up')
    .description('run the embedded Temporal server with its Web UI, a worker and the gateway')
    .option('--port <n>', '0 picks free ports', wholeNumber)
    .option('--no-worker', 'run no worker')
    .action(async ({ port, worker }: { port?: number; worker: boolean }, command: Command) => {
      const { home, print } = invocationOf(command);
      const { startServer } = await import('../temporal-config/server.js');
      const { writeAddresses } = await import('../home/addresses.js');
      const server = await startServer({ home, port, uiPort: port === 0 ? 0 : undefined });
      writeAddresses(home, { pid: process.pid, temporal: server.address, ui: server.ui });
      const running = worker ? await (await import('../worker/worker.js')).startWorker({ home }) : undefined;
      print({ ready: true, temporal: server.address, ui: server.ui }, ({ ui }) => `Ready. Web UI: ${ui}`);
      await stopSignal();
      await running?.stop();
      await server.stop();
    });
  program
    .command('worker')
    .description('run one more worker')
    .action(async (_, command: Command) => {
      const { home, print } = invocationOf(command);
      const running = await (await import('../worker/worker.js')).startWorker({ home });
      print({ ready: true }, () => 'Ready.');
      await Promise.race([stopSignal(), running.stopped]);
      await running.stop();
    });
}
