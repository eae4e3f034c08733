import type { Command } from 'commander';
import type { GrantView, Input } from '../../client/index.js';
import { plural } from '../../domain/base/text.js';
import { ask, wholeNumber } from '../invocation.js';
import { table } from '../text/output.js';

function grantsText(grants: GrantView[]): string {
  const rows = grants.map(({ id, state, reason, task, tool, target, used, count, until, by, when, total, max }) => [
    id,
    reason ? `${state}: ${reason}` : state,
    task,
    tool,
    when ? `${target} when ${when}` : target,
    max === undefined ? `${used}/${count}` : `${total}/${max} in ${plural(used, 'action')}`,
    until,
    by,
  ]);
  return rows.length === 0
    ? 'No grants.'
    : table(['ID', 'STATE', 'TASK', 'TOOL', 'TARGET', 'USED', 'UNTIL', 'BY'], rows);
}

export function register(program: Command): void {
  const grant = program.command('grant').description('approve ahead of time, within bounds');
  grant
    .command('give <req/task>')
    .description('give a standing grant for a task and its subtasks')
    .requiredOption('--tool <glob>', 'the tools that it covers')
    .requiredOption('--target <glob>', 'the targets that it covers')
    .requiredOption('--until <when>', 'a duration from now, or a time with its zone')
    .option('--count <n>', 'how many actions it covers', wholeNumber)
    .option('--when <condition>', 'only those for which this CEL holds, such as "args.json.amount < 50"')
    .option('--sum <expression>', 'what each adds to its total, such as args.json.amount')
    .option('--max <total>', 'the most that the total may come to', (text) =>
      /^\d+(\.\d+)?$/.test(text) ? Number(text) : text,
    )
    .option('--id <id>', 'its name on receipts (default: random)')
    .action(async (task: string, terms: Input<'giveGrant'>, command: Command) => {
      await ask(
        command,
        (client) => client.giveGrant({ ...terms, task }),
        (given) => grantsText([given]),
      );
    });
  grant
    .command('list <req>')
    .description("list a requirement's grants")
    .action(async (id: string, _, command: Command) => {
      await ask(command, (client) => client.listGrants({ id }), grantsText);
    });
  grant
    .command('revoke <req> <id>')
    .description('end a grant')
    .option('--reason <text>')
    .action(async (id: string, name: string, { reason }: { reason?: string }, command: Command) => {
      await ask(
        command,
        (client) => client.revokeGrant({ id, grant: name, reason }),
        (ended) => grantsText([ended]),
      );
    });
}
