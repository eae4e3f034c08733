import { basename } from 'node:path';
import type { Command } from 'commander';
import { CountersignError } from '../../domain/base/fault.js';
import { hosts } from '../../hosts/index.js';
import { type WiredHost, wiredHosts } from '../../hosts/wired.js';
import { invocationOf } from '../invocation.js';
import { withCleanup } from '../stopping.js';

interface Options {
  task?: string;
  allowHost?: string[];
}

/** What `setup` wrote for the host that the command starts, or else for the first. */
function wiringFor(program: string): WiredHost | undefined {
  const wired = wiredHosts(process.cwd());
  return wired.find(({ name }) => hosts[name]?.program === basename(program)) ?? wired[0];
}

async function run(argv: string[], { allowHost = [], ...options }: Options, command: Command): Promise<void> {
  const { home, as: given } = invocationOf(command);
  const wired = wiringFor(argv[0] ?? '');
  const [task, as] = [options.task ?? wired?.task, given ?? wired?.as];
  if (!task || !as)
    throw new CountersignError(
      'invalid_input',
      'run needs --task and --as here',
      'Or run "countersign setup HOST" in this repository first.',
    );
  const { runConfined } = await import('../../hosts/confine/run.js');
  process.exitCode = await withCleanup((defer) => runConfined({ home, task, as, allowHost, argv }, defer));
}

export function register(program: Command): void {
  program
    .command('run <command...>')
    .description('run an agent confined to this repository, the gateway and the hosts that it is given')
    .option('--task <req/task>', "default: the repository's")
    .option('--allow-host <host...>', 'such as api.anthropic.com, *.npmjs.org or localhost:5432')
    .action(run);
}
