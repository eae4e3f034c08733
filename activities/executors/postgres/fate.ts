import { setTimeout as sleep } from 'node:timers/promises';
import type pg from 'pg';
import { limits } from '../../../domain/base/limits.js';
import type { Identity, Sighting } from '../executor.js';
import { DURABLE, stateCodeOf, withConnection, type Database } from './connection.js';

// What became of a transaction, from the server's own record.

/** A transaction's number means something only within one history: that of a cluster, on one timeline. */
export type Transaction = { id: string; history: string };

const HISTORY = `(SELECT system_identifier FROM pg_control_system()) || '/' ||
  left(pg_walfile_name(pg_current_wal_lsn()), 8)`;

const IN_THE_FUTURE = '22023';

/** Names a try's session to the server, in the 63 bytes that it keeps. */
export const labelOf = ({ idempotencyKey, try: number }: Identity): string =>
  `countersign ${idempotencyKey.slice(0, 32)} ${number}`;

async function firstRow<Row extends object>(client: pg.Client, text: string, values?: string[]): Promise<Row> {
  const [row] = (await client.query<Row>(text, values)).rows;
  if (!row) throw new Error('the server gave no row');
  return row;
}

/**
 * Identifies the open transaction. After a crash the server gives out again every number that had not reached its disk,
 * and another transaction's commit could then pass for this one's. So a later transaction is committed first. It has to
 * write something to be flushed, and an empty large object that is removed at once needs no table and no privilege.
 */
export async function identify(client: pg.Client, database: Database): Promise<Transaction> {
  const own = await firstRow<Transaction>(
    client,
    `SELECT pg_current_xact_id()::text AS id, ${HISTORY} AS history, ${DURABLE}`,
  );
  const { history } = await withConnection(database, 'questions', (other) =>
    firstRow<Transaction>(other, `SELECT ${HISTORY} AS history, lo_unlink(lo_create(0)), ${DURABLE}`),
  );
  if (history !== own.history) throw new Error(`the url of "${database.name}" leads to more than one server`);
  return { id: own.id, history };
}

/** Ends the try's session if it sits in its transaction, as that of a frozen or cut-off worker does, holding locks. */
export async function endSession(client: pg.Client, identity: Identity): Promise<void> {
  await client.query(
    `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
     WHERE application_name = $1 AND usename = session_user AND state = 'idle in transaction'`,
    [labelOf(identity)],
  );
}

async function statusOf(client: pg.Client, { id, history }: Transaction): Promise<Sighting> {
  const lost = (detail: string): Sighting => ({ found: 'unclear', detail, conclusive: true });
  // One statement, so that behind a pooler both answers are one server's.
  const { now, status } = await firstRow<{ now: string; status: string | null }>(
    client,
    `SELECT now, CASE WHEN now = $2 THEN pg_xact_status($1::xid8) END AS status FROM (SELECT ${HISTORY} AS now) AS server`,
    [id, history],
  ).catch((error: unknown) => {
    if (stateCodeOf(error) === IN_THE_FUTURE) return { now: history, status: 'future' };
    throw error;
  });
  if (now !== history) return lost(`transaction ${id} ran on the cluster and timeline ${history}, and this is ${now}`);
  if (status === null) return lost(`the server no longer remembers transaction ${id}`);
  if (status === 'future') return lost(`the server has been restored to before transaction ${id}`);
  if (status === 'in progress') return { found: 'unclear', detail: `transaction ${id} is still in progress` };
  return status === 'committed'
    ? { found: 'present', detail: `the server says that transaction ${id} was committed`, conclusive: true }
    : { found: 'absent', detail: `the server says that transaction ${id} was rolled back`, conclusive: true };
}

/** Brings a transaction to its end if nobody is committing it, and says which end that was. */
export function fateOf(database: Database, transaction: Transaction, identity: Identity): Promise<Sighting> {
  return withConnection(database, 'questions', async (client) => {
    for (const deadline = Date.now() + limits.sqlGraceMs; ; await sleep(limits.sqlPollMs)) {
      const sighting = await statusOf(client, transaction);
      if (sighting.conclusive || Date.now() > deadline) return sighting;
      await endSession(client, identity);
    }
  });
}
