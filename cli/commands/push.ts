import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import type { Client } from '../../client/connect.js';
import { CountersignError } from '../../domain/base/fault.js';
import type { ActionView } from '../../domain/views/views.js';
import { planPushes, type PushOptions } from '../../hosts/push/plan.js';
import { git } from '../../hosts/repository.js';
import { wiredHosts } from '../../hosts/wired.js';
import { ask, invocationOf } from '../invocation.js';
import { actionText } from '../text/action.js';
import { exitOf, line } from '../text/output.js';

interface Options extends PushOptions {
  C?: string;
  task?: string;
  to?: string;
  setUpstream?: boolean;
  wait: string;
}

async function resourceOf(client: Client, task: string): Promise<string> {
  const names = (await client.showTask({ task })).scope.flatMap((pattern) => /^(.+-git):/.exec(pattern)?.[1] ?? []);
  if (names.length === 1 && names[0]) return names[0];
  throw new CountersignError(
    'invalid_input',
    `the scope of ${task} does not say where pushes go`,
    'Name the git resource with --to.',
  );
}

function pushText(action: ActionView): string {
  const { ref, state, target, reason, next } = action;
  if (state === 'succeeded') return `Pushed to ${line(target)} (${ref}).`;
  if (state !== 'waiting') return actionText(action);
  return `Not pushed yet: ${line(reason ?? '')}. Tell the user that ${next}. It is pushed as soon as they do.`;
}

async function push(words: string[], options: Options, command: Command): Promise<void> {
  const cwd = resolve(options.C ?? '.');
  const task = options.task ?? wiredHosts(cwd)[0]?.task;
  if (!task)
    throw new CountersignError(
      'invalid_input',
      'this repository has no task',
      'Give --task, or run countersign setup.',
    );
  if (!options.task && !invocationOf(command).as) command.parent?.setOptionValue('as', wiredHosts(cwd)[0]?.as);
  const { remote, pushes } = planPushes(cwd, words, options);
  const actions = await ask(
    command,
    async (client) => {
      const resource = options.to ?? (await resourceOf(client, task));
      const all: ActionView[] = [];
      for (const { ref, commit, force } of pushes) {
        const request = { tool: 'git.push', target: `${resource}:${ref}`, args: { commit, force } };
        const isThere =
          git(cwd, 'rev-parse', '--verify', ref.replace('refs/heads/', `refs/remotes/${remote}/`)) === commit;
        if (isThere && ref.startsWith('refs/heads/')) continue;
        all.push(await client.act({ task, ...request, join: true, wait: options.wait, until: 'ended' }));
      }
      return all;
    },
    (all) => all.map(pushText).join('\n') || 'Everything up-to-date',
  );
  for (const { branch, ref } of options.setUpstream ? pushes : []) {
    // Under `countersign run` git's configuration cannot be written, and a plain `git push` needs no upstream here.
    if (branch && git(cwd, 'config', `branch.${branch}.remote`, remote) === undefined)
      git(cwd, 'config', `branch.${branch}.merge`, ref);
  }
  process.exitCode = Math.max(0, ...actions.map(exitOf));
}

export function register(program: Command): void {
  program
    .command('push [remote-and-refspecs...]')
    .description('have the engine do what "git push" would, under the rules')
    .option('--task <req/task>', "default: the repository's")
    .option('--to <resource>', "default: the git resource in the task's scope")
    .option('-C <folder>', 'as if it were started there')
    .option('-u, --set-upstream')
    .option('-f, --force')
    .option('--force-with-lease')
    .option('--tags')
    .option('--wait <duration>', 'how long to wait for a person', '20s')
    .addOption(new Option('-q, --quiet').hideHelp())
    .addOption(new Option('-v, --verbose').hideHelp())
    .addOption(new Option('--no-verify').hideHelp())
    .action(push);
}
