import type { Command } from 'commander';
import { CountersignError } from '../../domain/base/fault.js';
import { quote } from '../../domain/base/text.js';
import { suggest } from '../../domain/base/validate.js';
import { readConfig } from '../../home/config.js';
import { readInstallation } from '../../home/installation.js';
import { configPath } from '../../home/location.js';
import {
  addPrincipal,
  listPrincipals,
  revokePrincipal,
  unreadablePrincipals,
  type Principal,
} from '../../home/principals.js';
import { initHome } from '../../home/starter.js';
import { groupOf, invocationOf } from '../invocation.js';
import { fields, line, lines, table } from '../text/output.js';

function viewOf({ name, role, addedAt, revokedAt }: Principal) {
  return { name, role, active: !revokedAt, addedAt, revokedAt: revokedAt ?? null };
}

export function register(program: Command): void {
  program
    .command('init')
    .description("write a starter configuration and the engine's key")
    .action((_, command: Command) => {
      const { home, print } = invocationOf(command);
      print({ home, config: configPath(home), ...initHome(home) }, ({ created, config }) =>
        lines(
          `${created ? 'Wrote' : 'Kept'} ${config}`,
          fields([
            ['next', 'countersign principal add lead --role lead'],
            ['then', 'countersign up'],
          ]),
        ),
      );
    });

  const principal = groupOf(program, 'principal', 'manage the people and agents who may sign');
  principal
    .command('add <name>')
    .description('add a principal, with a key in this home')
    .requiredOption('--role <role>', 'a role of the configuration')
    .option('--no-key', 'keep no private key here: for one who uses only a token or a browser')
    .action((name: string, { role, key }: { role: string; key: boolean }, command: Command) => {
      const { home, print } = invocationOf(command);
      readInstallation(home);
      const roles = Object.keys(readConfig(home).roles);
      if (!roles.includes(role))
        throw new CountersignError('invalid_input', `there is no role ${quote(role)}`, suggest(role, roles));
      print(
        viewOf(addPrincipal(home, name, role, key)),
        () => `Added ${name} (${role}).${key ? ` Sign as them with --as ${name}` : ''}`,
      );
    });
  principal
    .command('revoke <name>')
    .description('end all authority of a principal, and their approvals that are not yet used')
    .action((name: string, _, command: Command) => {
      const { home, print } = invocationOf(command);
      print(viewOf(revokePrincipal(home, name)), () => `Revoked ${name}. It holds from the next recheck.`);
    });
  principal
    .command('list')
    .description('list principals')
    .action((_, command: Command) => {
      const { home, print } = invocationOf(command);
      readInstallation(home);
      const readable = listPrincipals(home).map(viewOf);
      const unreadable = unreadablePrincipals(home).map(({ name, fault }) => ({
        ...{ name, role: '', active: false, addedAt: null, revokedAt: null },
        problem: fault.message,
      }));
      const rows = [
        ...readable.map(({ name, role, active }) => [name, role, active ? 'active' : 'revoked']),
        ...unreadable.map(({ name }) => [name, '?', 'unreadable']),
      ];
      print([...readable, ...unreadable], () =>
        rows.length === 0
          ? 'No principals yet. Add one with: countersign principal add NAME --role ROLE'
          : lines(table(['NAME', 'ROLE', 'STATE'], rows), ...unreadable.map(({ problem }) => line(problem))),
      );
    });
}
