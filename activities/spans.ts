import type { Attributes } from '@opentelemetry/api';
import { hashOf } from '../domain/base/hash.js';
import type { Signed } from '../domain/chain/commands.js';
import type { Origin } from '../domain/chain/records.js';
import { inSpan, isTracing } from '../home/tracing.js';
import type { Engine } from './engine.js';

/** The caller's trace is in the command that they signed. Without one, the action's spans share a trace by its hash. */
async function parentOf({ ledger }: Engine, { command, ref }: Origin): Promise<string> {
  const { body } = await ledger.content.getShared<Signed<{ trace?: string }>>(command);
  const own = hashOf([command, ref]).slice(-48);
  return body.trace ?? `00-${own.slice(0, 32)}-${own.slice(32)}-01`;
}

interface Terms<T> {
  describe?: (result: T) => Attributes;
  since?: string;
}

/** Does some work for an action, in a span of its trace. */
export async function traced<T>(
  engine: Engine,
  origin: Origin,
  name: string,
  work: () => Promise<T>,
  { describe, since }: Terms<T> = {},
): Promise<T> {
  if (!isTracing()) return work();
  const attributes = {
    'countersign.ref': origin.ref,
    'countersign.tool': origin.tool,
    'countersign.actor': origin.actor,
  };
  const parent = await parentOf(engine, origin).catch(() => undefined);
  return inSpan(name, { parent, attributes, startTime: since ? new Date(since) : undefined }, async (span) => {
    const result = await work();
    span.setAttributes(describe?.(result) ?? {});
    return result;
  });
}
