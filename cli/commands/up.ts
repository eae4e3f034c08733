import type { Command } from 'commander';
import { CountersignError } from '../../domain/base/fault.js';
import { quote } from '../../domain/base/text.js';
import { down, upDetached } from '../detach.js';
import { invocationOf, wholeNumber } from '../invocation.js';
import type { Ready, UpOptions, WorkOptions } from '../services.js';
import { fields, line, lines, paint } from '../text/output.js';

function portNumber(text: string): number {
  const port = wholeNumber(text);
  if (port <= 65_535) return port;
  throw new CountersignError('invalid_input', `${quote(text)} is not a port`, 'Give 1 to 65535, or 0 for a free one.');
}

function readyText({ temporal, ui, gateway }: Ready, home: string, worker: boolean, stop = 'Ctrl-C'): string {
  return lines(
    `Countersign is ${paint('green', 'up')}. ${stop} stops it.`,
    fields([
      ['home', line(home)],
      ['gateway', gateway],
      ['inbox', `${gateway}/inbox`],
      ['Temporal', temporal],
      ['Web UI', ui],
      ['next', !worker && 'nothing runs until you start: countersign worker'],
      ['next', worker && 'in another terminal: countersign requirement open ID --goal TEXT'],
    ]),
  );
}

/** The options of a command that runs a gateway. */
export function withGatewayOptions(command: Command): Command {
  return command
    .option('--host <host>', 'where the gateway listens (default: 127.0.0.1)')
    .option('--port <n>', "the gateway's port (default: 7780); with 0, every port is a free one", portNumber)
    .option('--rate-limit <n>', "the gateway's requests a second for each caller (default: 500)", wholeNumber);
}

export function register(program: Command): void {
  withGatewayOptions(program.command('up'))
    .description('run the embedded Temporal server with its Web UI (both on loopback), a worker and the gateway')
    .option('--temporal-port <n>', "the embedded server's port (default: 7233)", portNumber)
    .option('--ui-port <n>', "the Web UI's port (default: 8233)", portNumber)
    .option('--metrics-port <n>', "serve the worker's Prometheus metrics", portNumber)
    .option('--no-worker', 'run no worker')
    .option('--detach', 'leave it running in the background, with its log in the home')
    .action(async ({ detach, ...options }: UpOptions & { detach?: boolean }, command: Command) => {
      const { home, print } = invocationOf(command);
      if (detach) {
        const given = process.argv.slice(process.argv.indexOf('up', 2) + 1).filter((word) => word !== '--detach');
        return print(await upDetached(home, given), (ready) =>
          readyText(ready, home, options.worker, '"countersign down"'),
        );
      }
      const { runUp } = await import('../services.js');
      await runUp(home, options, (ready) => print(ready, () => readyText(ready, home, options.worker)));
    });
  program
    .command('down')
    .description("stop this home's up, once its running tries end")
    .action(async (_: unknown, command: Command) => {
      const { home, print } = invocationOf(command);
      print({ stopped: await down(home) }, ({ stopped }) => (stopped ? 'Countersign is down.' : 'It was not up.'));
    });

  program
    .command('worker')
    .description('run one more worker')
    .option('--task-queue <name>', 'serve only the resources that name this task queue')
    .option('--metrics-port <n>', 'serve Prometheus metrics at /metrics', portNumber)
    .option('--metrics-host <address>', 'where to serve them (default: 127.0.0.1)')
    .action(async (options: WorkOptions, command: Command) => {
      const { taskQueue } = options;
      const { home, print } = invocationOf(command);
      const { runWorker } = await import('../services.js');
      const serving = taskQueue ? ` for the task queue ${taskQueue}` : '';
      const text = `The worker is ${paint('green', 'ready')}${serving}. Ctrl-C stops it once its running tries end.`;
      await runWorker(home, options, (metricsPort) => print({ ready: true, metricsPort }, () => text));
    });
}
