import type { Command } from 'commander';
import { Duration } from '../../domain/base/duration.js';
import { validate } from '../../domain/base/validate.js';
import { issueToken, listTokens, revokeToken, stateOfToken } from '../../home/tokens.js';
import { groupOf, invocationOf } from '../invocation.js';
import { table } from '../text/output.js';
import { stopSignal } from '../stopping.js';
import { changeControl, readControl } from '../control.js';
import type { ControlState, Token } from '../../domain/control/state.js';
import { principalNamed } from '../../domain/control/principals.js';
import { withGatewayOptions } from './up.js';

function viewOf(state: ControlState, token: Token) {
  const { id, name, scopes = null, issuedAt, expiresAt } = token;
  return { id, name, state: stateOfToken(state, token), scopes, issuedAt, expiresAt };
}

async function issue(
  name: string,
  { ttl, scope }: { ttl?: string; scope?: string[] },
  command: Command,
): Promise<void> {
  const { json, print } = invocationOf(command);
  const terms = {
    ttlMs: validate(Duration.optional(), ttl, '--ttl'),
    scopes: scope?.flatMap((given) => given.trim().split(/[\s,]+/)),
  };
  const { scopes = null, ...issued } = await changeControl(command, (control, by) =>
    issueToken(control, name, { ...terms, by }),
  );
  // Standard output holds the token alone, for a shell to capture.
  print({ ...issued, name, scopes }, ({ token }) => token);
  if (!json) console.error(`Token ${issued.id} of ${name} lasts until ${issued.expiresAt}. It is not shown again.`);
}

async function list(name: string | undefined, _: unknown, command: Command): Promise<void> {
  const { home, print } = invocationOf(command);
  const state = await readControl(home);
  if (name !== undefined) principalNamed(state, name);
  const tokens = listTokens(state)
    .filter((token) => name === undefined || token.name === name)
    .map((token) => viewOf(state, token));
  const rows = tokens.map((one) => [one.id, one.name, one.state, one.expiresAt, one.scopes?.join(' ') ?? 'all']);
  print(tokens, () =>
    rows.length === 0
      ? 'No tokens. Issue one with: countersign principal token NAME'
      : table(['ID', 'PRINCIPAL', 'STATE', 'EXPIRES', 'SCOPES'], rows),
  );
}

async function run(options: { host?: string; port?: number; rateLimit?: number }, command: Command): Promise<void> {
  const { home, print } = invocationOf(command);
  const gateway = await (await import('../../gateway/server.js')).startGateway({ home, ...options });
  const stopped = stopSignal();
  print({ ready: true, gateway: gateway.url }, () => `Ready. Gateway: ${gateway.url}`);
  await stopped;
  await gateway.stop();
}

export function register(program: Command): void {
  withGatewayOptions(program.command('gateway'))
    .description('run one more gateway: the HTTP API, the MCP endpoint and the inbox')
    .action(run);

  const principal = groupOf(program, 'principal', 'manage the people and agents who may sign');
  principal
    .command('token <name>')
    .description('issue a bearer token for the gateway')
    .option('--ttl <duration>', 'how long it lasts (default: 30d)')
    .option('--scope <scope...>', 'narrow it to read, act, act:TOOL:RESOURCE, work, plan, settle or oversee')
    .action(issue);
  principal.command('tokens [name]').description('list tokens, without their secrets').action(list);
  principal
    .command('revoke-token <id>')
    .description('end one token, named by its id or given whole')
    .action(async (id: string, _, command: Command) => {
      const ended = await changeControl(command, async (control, by) => {
        const token = await revokeToken(control, id, by);
        return viewOf(control.latest, token);
      });
      invocationOf(command).print(ended, () => `Revoked token ${ended.id} of ${ended.name}.`);
    });
}
