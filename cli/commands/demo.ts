import type { Command } from 'commander';
import { invocationOf } from '../invocation.js';

export function register(program: Command): void {
  program
    .command('demo')
    .description('see the whole story, with real effects, in a scratch home')
    .action(async (_, command: Command) => {
      const { runDemo } = await import('../demo/run.js');
      await runDemo(invocationOf(command).json);
    });
}
