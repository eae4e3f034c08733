import type { Command } from 'commander';
import type { Input } from '../../client/index.js';
import { CountersignError } from '../../domain/base/fault.js';
import { isObject } from '../../domain/base/json.js';
import { actionText, batchText, subjectText } from '../text/action.js';
import { ask, jsonOption, readItems } from '../invocation.js';
import { exitOfFault, exitOfState } from '../text/output.js';

export type WaitOptions = Pick<Input<'show'>, 'wait' | 'until'>;

export function withWait(command: Command, fallback: string): Command {
  return command
    .option('--wait <duration>', `how long to wait for it (default: ${fallback})`)
    .option('--until <when>', '"ended" waits on when a person is needed');
}

async function act(
  task: string | undefined,
  tool: string | undefined,
  target: string | undefined,
  options: WaitOptions & {
    args?: string;
    key?: string;
    batch?: string;
    session?: string;
    open?: boolean;
    close?: boolean;
  },
  command: Command,
): Promise<void> {
  const { args, key, batch, session, ...waiting } = options;
  const usage = 'Use: countersign act REQ/TASK TOOL TARGET, or: countersign act [REQ/TASK] --batch FILE';
  if (batch !== undefined) {
    if (tool ?? args ?? key)
      throw new CountersignError('invalid_input', 'with --batch, the requests come from the file', usage);
    const actions = readItems(batch).map((item) =>
      isObject(item) ? { task, session, ...item } : item,
    ) as Input<'actAll'>['actions'];
    const answers = await ask(command, (client) => client.actAll({ actions, ...waiting }), batchText);
    const exits = answers.map((answer) =>
      answer.kind === 'refusal' ? exitOfFault[answer.error.code] : exitOfState[answer.state],
    );
    // An unknown outcome is what a script must least overlook.
    process.exitCode = exits.includes(exitOfState.unknown) ? exitOfState.unknown : Math.max(...exits);
    return;
  }
  if (task === undefined || tool === undefined || target === undefined) {
    throw new CountersignError('invalid_input', 'act needs a task, a tool and a target', usage);
  }
  const input = {
    task,
    tool,
    target,
    key,
    session,
    args: jsonOption(args, '--args') as Input<'act'>['args'],
    ...waiting,
  };
  process.exitCode = exitOfState[(await ask(command, (client) => client.act(input), actionText)).state];
}

export function register(program: Command): void {
  withWait(program.command('act [req/task] [tool] [target]'), '30s')
    .description('ask for a side effect')
    .option('--args <json|@file>', "the tool's arguments")
    .option('--key <key>', 'names the action; the same key never starts a second one')
    .option('--batch <file>', 'many requests, as a JSON array or JSON Lines; - reads standard input')
    .option('--open', 'make the requirement and the task, if they are missing')
    .option('--close', 'close the requirement once the action has ended')
    .option('--session <id>', "names the agent's session, for lists")
    .action(act);

  withWait(program.command('show <ref>'), '0')
    .description('show an action')
    .option('--subject', 'with its whole request and diff')
    .action(async (ref: string, { subject, ...waiting }: WaitOptions & { subject?: boolean }, command: Command) => {
      if (!subject) await ask(command, (client) => client.show({ ref, ...waiting }), actionText);
      else
        await ask(
          command,
          (client) => client.show({ ref, ...waiting }).then(() => client.inspect({ ref })),
          subjectText,
        );
    });
}
