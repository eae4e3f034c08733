import type pg from 'pg';
import { CountersignError, messageOf } from '../../../domain/base/fault.js';
import type { JsonObject } from '../../../domain/base/json.js';
import { limits } from '../../../domain/base/limits.js';
import { mapText } from '../../../domain/base/redact.js';
import { plural } from '../../../domain/base/text.js';
import type { Statement } from '../../../domain/tools/descriptors/sql-run.js';
import type { Preparation } from '../../../domain/tools/subject.js';
import type { Call, Effect, Identity } from '../executor.js';
import { begin, isRefusal, stateCodeOf, Unreachable, withConnection } from './connection.js';
import { fateOf, identify, labelOf, type Transaction } from './fate.js';
import { bindPreview, isWhole, seenIn, underLock, type Seen } from './preview.js';
import { bind, resultOf, rowsOf } from './rows.js';

type SqlCall = Call<'postgres'>;

/** What is in the store before COMMIT is sent. */
export type Note = Transaction & { result: JsonObject };

/** The transaction is given up, with this effect. */
class RolledBack extends Error {
  constructor(readonly effect: Effect) {
    super(effect.reason);
  }
}

const SERIALIZATION_FAILURE = '40001';

/** How a try went that never sent COMMIT. */
function uncommitted(error: unknown): Effect {
  if (error instanceof RolledBack) return error.effect;
  const reason = messageOf(error);
  if (isRefusal(error)) {
    const { code = '', constraint } = error;
    return { state: 'failed', reason, result: { error: { code, message: reason, ...(constraint && { constraint }) } } };
  }
  if (error instanceof Unreachable) return { state: 'not_run', reason };
  return {
    state: error instanceof CountersignError ? 'failed' : 'not_run',
    reason: `nothing was committed: ${reason}`,
  };
}

async function execute(client: pg.Client, { request }: SqlCall, { sql, maxRows }: Statement): Promise<JsonObject> {
  const rows = await rowsOf(client, await bind(client, sql, request.args.params));
  if (maxRows === undefined || rows.count <= maxRows) return resultOf(rows);
  const reason = `it came to ${plural(rows.count, 'row')}, and maxRows is ${maxRows}, so it was rolled back`;
  throw new RolledBack({ state: 'failed', reason });
}

export function read(call: SqlCall, statement: Statement): Promise<Effect> {
  return withConnection(call, 'statements', async (client): Promise<Effect> => {
    await begin(client, call, 'READ ONLY');
    const result = await execute(client, call, statement);
    await client.query('ROLLBACK');
    return { state: 'succeeded', result };
  }).catch(uncommitted);
}

/**
 * Begins a transaction in which the preview is what was approved. Under READ COMMITTED the statement would also meet
 * rows that came after the preview was read. One snapshot for both rules that out.
 */
async function beginAsApproved(
  client: pg.Client,
  call: SqlCall,
  preview: string,
  { observed, commit }: Preparation,
  label: string,
): Promise<void> {
  const {
    rows: [{ strict } = { strict: false }],
  } = await client.query<{ strict: boolean }>(
    "SELECT current_setting('default_transaction_isolation') = 'serializable' AS strict",
  );
  for (let left: number = limits.previewReads; ; left--) {
    await begin(client, call, strict ? '' : 'ISOLATION LEVEL REPEATABLE READ', label);
    const bound = await bindPreview(client, preview, call.request.args.params);
    try {
      const rows = await rowsOf(client, commit.rows === 'conditional' ? underLock(bound) : bound);
      if (isWhole(rows) && seenIn(rows).hash === (observed.preview as Seen).hash) return;
      throw new RolledBack({ state: 'stale', reason: 'the rows of the preview changed after the last check' });
    } catch (error) {
      // Whoever held the lock has changed the row, perhaps in a column that the preview does not show.
      if (stateCodeOf(error) !== SERIALIZATION_FAILURE || left <= 1) throw error;
      await client.query('ROLLBACK');
    }
  }
}

async function afterLostCommit(call: SqlCall, note: Note, identity: Identity, error: unknown): Promise<Effect> {
  const lost = `COMMIT was not confirmed (${messageOf(error)})`;
  const { found, detail } = await fateOf(call, note, identity).catch((cause: unknown) => ({
    found: 'unclear',
    detail: messageOf(cause),
  }));
  if (found === 'present') return { state: 'succeeded', result: note.result };
  return { state: found === 'absent' ? 'not_run' : 'unknown', reason: `${lost}; ${detail}` };
}

export async function write(
  call: SqlCall,
  statement: Statement,
  prepared: Preparation,
  identity: Identity,
): Promise<Effect> {
  let committing: Note | undefined;
  try {
    return await withConnection(call, 'statements', async (client): Promise<Effect> => {
      const { preview } = statement;
      const label = labelOf(identity);
      await (preview ? beginAsApproved(client, call, preview, prepared, label) : begin(client, call, '', label));
      const result = await execute(client, call, statement);
      // A deferred constraint then refuses now, where its answer cannot be lost with that of the commit.
      await client.query('SET CONSTRAINTS ALL IMMEDIATE');
      const note: Note = { ...(await identify(client, call)), result: mapText(result, call.redact) as JsonObject };
      const mayCommit = await call.commits.announce(identity, note).catch((error: unknown) => {
        throw new RolledBack({ state: 'not_run', reason: `nothing was committed: ${messageOf(error)}` });
      });
      if (!mayCommit) throw new RolledBack({ state: 'not_run', reason: 'the try was given up before it could commit' });
      committing = note;
      await client.query('COMMIT');
      return { state: 'succeeded', result };
    });
  } catch (error) {
    return committing ? afterLostCommit(call, committing, identity, error) : uncommitted(error);
  }
}
