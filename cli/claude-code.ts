import type { Command } from 'commander';
import { groupOf, invocationOf } from './invocation.js';
import { fields, line, lines } from './output.js';
import type { Wired } from './claude-code-setup.js';

function wiredText({ repository, task, config, settings, push, guarded, running }: Wired): string {
  return lines(
    `Claude Code now works through Countersign in ${line(repository)}`,
    fields([
      ['task', task],
      ['policy', line(config)],
      ['hook, MCP', line(settings.join(', '))],
      [
        'pushes',
        push
          ? `to ${line(guarded.join(' and '))} wait for: countersign approve REF`
          : 'none: add a remote, and run this again',
      ],
      ['next', running ? 'start claude here' : 'run "countersign up" and leave it running, then start claude here'],
      ['undo', 'countersign setup claude-code --undo'],
    ]),
  );
}

export function register(program: Command): void {
  groupOf(program, 'hook', "judge the calls of an agent's own tools")
    .command('claude-code')
    .description('handle one event of Claude Code, given on standard input')
    .requiredOption('--task <req/task>', 'the task that the calls are actions of')
    .option('--shell <resource>', 'the resource of type caller that stands for the shell (default: the only one)')
    .option('--wait <duration>', 'how long a call waits for a person before it is turned away (default: 20s)')
    .option('--skip-prompts', "let what the rules allow skip Claude Code's own prompts")
    // Only its help gets this far: bin.ts starts the hook itself.
    .action(async () => (await import('./claude-code-hook.js')).runHook(process.argv.slice(2)));

  groupOf(program, 'setup', 'wire an agent up to Countersign')
    .command('claude-code')
    .description('wire up the current repository: resources, policy, principals, task, MCP entry and hook')
    .option('--skip-prompts', "let what the rules allow skip Claude Code's own prompts")
    .option('--undo', 'take the hook, the MCP entry, the resources and their rules out again')
    .action(async ({ undo, skipPrompts = false }: { undo?: boolean; skipPrompts?: boolean }, command: Command) => {
      const { home, as, print } = invocationOf(command);
      const { setUp, tearDown } = await import('./claude-code-setup.js');
      if (!undo) return print(await setUp(home, { as, skipPrompts }), wiredText);
      print(tearDown(home), ({ repository, changed }) =>
        changed.length === 0
          ? `Nothing was set up in ${line(repository)}`
          : `Undone in ${line(changed.join(', '))}. The record of past actions stays.`,
      );
    });
}
