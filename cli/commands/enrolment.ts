import type { Command } from 'commander';
import { Config } from '../../domain/config/config.js';
import { Duration } from '../../domain/base/duration.js';
import { CountersignError } from '../../domain/base/fault.js';
import { validate } from '../../domain/base/validate.js';
import { browsersOf, enrolmentLink, gatewayUrl, revokeBrowser } from '../../home/enrolment.js';
import { configOf } from '../../home/config.js';
import { groupOf, invocationOf } from '../invocation.js';
import { changeControl, readControl } from '../control.js';
import { lines, table } from '../text/output.js';
import { listPrincipals, principalNamed } from '../../domain/control/principals.js';

async function link(name: string, options: { url?: string; ttl?: string }, command: Command): Promise<void> {
  const { home, print } = invocationOf(command);
  const state = await readControl(home);
  principalNamed(state, name);
  const ttlMs = validate(Duration.optional(), options.ttl, '--ttl');
  const gateway = validate(Config.shape.publicUrl, options.url, '--url') ?? gatewayUrl(home, configOf(home, state));
  if (!gateway) {
    const help = 'Start "countersign up", set publicUrl in the configuration, or give --url.';
    throw new CountersignError('unavailable', "the gateway's address is not known", help);
  }
  const made = await changeControl(command, (control, by) => enrolmentLink(control, name, gateway, { ttlMs, by }));
  print({ name, ...made }, () =>
    lines(made.link, `Whoever opens it first can sign as ${name}. It works once, until ${made.expiresAt}.`),
  );
}

async function browsers(name: string | undefined, _: unknown, command: Command): Promise<void> {
  const { home, print } = invocationOf(command);
  const state = await readControl(home);
  const principals = name === undefined ? listPrincipals(state) : [principalNamed(state, name)];
  print(principals.flatMap(browsersOf), (all) =>
    all.length === 0
      ? `No browser is enrolled. Enrol one with: countersign principal link ${name ?? 'NAME'}`
      : table(
          ['NAME', 'ID', 'BROWSER', 'ENROLLED', 'STATE'],
          all.map((one) => [one.name, one.id, one.label, one.addedAt, one.active ? 'active' : 'revoked']),
        ),
  );
}

export function register(program: Command): void {
  const principal = groupOf(program, 'principal', 'manage the people and agents who may sign');
  principal
    .command('link <name>')
    .description('print a single-use link that enrols a browser in the inbox')
    .option('--ttl <duration>', 'how long the link lasts (default 15m, at most 24h)')
    .option('--url <url>', "the gateway's address (default: publicUrl, or where `up` listens)")
    .action(link);
  principal.command('browsers [name]').description('list enrolled browsers').action(browsers);
  principal
    .command('unlink <name> <id>')
    .description("revoke an enrolled browser's key, and its approvals and grants that are not yet used")
    .action(async (name: string, id: string, _, command: Command) => {
      const browser = await changeControl(command, (control, by) => revokeBrowser(control, name, id, by));
      invocationOf(command).print(browser, () => `Revoked browser ${id} of ${name}.`);
    });
}
