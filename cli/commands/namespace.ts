import type { Command } from 'commander';
import { Duration } from '../../domain/base/duration.js';
import { CountersignError } from '../../domain/base/fault.js';
import { plural } from '../../domain/base/text.js';
import { validate } from '../../domain/base/validate.js';
import { temporalSettings, usesOutsideCluster } from '../../temporal-config/connection.js';
import type { NamespaceReport } from '../../temporal-config/namespace.js';
import { groupOf, invocationOf } from '../invocation.js';
import { fields, line, lines, paint } from '../text/output.js';

const Retention = Duration.refine((ms) => ms >= 86_400_000, 'must be at least 1d');

function reportText({ address, namespace, created, added, retentionDays, warnings }: NamespaceReport): string {
  return lines(
    `The namespace ${line(namespace)} at ${line(address)} is ${paint('green', 'ready')}.`,
    fields([
      ['created', created && 'it did not exist before'],
      ['attributes', added.length > 0 ? `added ${added.join(', ')}` : 'all were there'],
      ['retention', plural(retentionDays, 'day')],
      ...warnings.map((warning): [string, string] => ['warning', warning]),
      ['next', 'countersign up'],
    ]),
  );
}

export function register(program: Command): void {
  groupOf(program, 'namespace', 'set up an outside Temporal cluster')
    .command('prepare')
    .description("create TEMPORAL_NAMESPACE if it is missing, and register Countersign's search attributes")
    .option('--retention <duration>', "how long Temporal keeps a finished requirement's history, such as 90d")
    .action(async ({ retention }: { retention?: string }, command: Command) => {
      const { home, print } = invocationOf(command);
      const retentionMs = retention === undefined ? undefined : validate(Retention, retention, '--retention');
      if (!usesOutsideCluster()) {
        const help = 'Set TEMPORAL_ADDRESS and TEMPORAL_NAMESPACE. The embedded server needs no preparing.';
        throw new CountersignError('invalid_input', 'no outside cluster is named', help);
      }
      const { prepareNamespace } = await import('../../temporal-config/namespace.js');
      print(await prepareNamespace(await temporalSettings(home), retentionMs), reportText);
    });
}
