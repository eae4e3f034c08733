import { createHash } from 'node:crypto';
import pg from 'pg';
import { codeOf, CountersignError, messageOf } from '../domain/fault.js';
import type { Store } from './store.js';

const CONNECTIONS = 10;
const CONNECT_TIMEOUT_MS = 10_000;
const QUERY_TIMEOUT_MS = 30_000;
const PAGE_ROWS = 500;
const PAGE_BYTES = 8 * 1024 * 1024;
const SERIALIZATION_FAILURE = '40001';

// Two CREATE TABLE IF NOT EXISTS at once can still collide, so they queue on a lock that ends with the transaction.
const CREATE = `
  SELECT pg_advisory_xact_lock(hashtext('countersign_store'));
  CREATE TABLE IF NOT EXISTS countersign_store (
    collection bytea NOT NULL, name bytea NOT NULL, value bytea NOT NULL, PRIMARY KEY (collection, name))`;

// Where commits are asynchronous a crash could forget a claim whose effect was sent. The setting is made within the
// statement, so that it holds behind a pooler too, and a stricter one is left alone.
const PUT = `
  INSERT INTO countersign_store (collection, name, value)
  SELECT $1, $2, $3 WHERE CASE current_setting('synchronous_commit')
    WHEN 'off' THEN set_config('synchronous_commit', 'on', true) = 'on' ELSE true END
  ON CONFLICT DO NOTHING`;

const GET = 'SELECT value FROM countersign_store WHERE collection = $1 AND name = $2';

const PAGE = `
  SELECT name, value FROM (
    SELECT name, value, sum(length(value)) OVER (ORDER BY name) - length(value) AS bytes_before
    FROM countersign_store WHERE collection = $1 AND name > $2 ORDER BY name LIMIT ${PAGE_ROWS}) AS page
  WHERE bytes_before < ${PAGE_BYTES} ORDER BY name`;

/** Names are hashed because they may be any text, and PostgreSQL takes neither a NUL nor a long key. */
const hashed = (text: string): Buffer => createHash('sha256').update(text).digest();

/** A store in one PostgreSQL table, for workers on several machines. The primary key picks the winner of a race. */
export class PostgresStore implements Store {
  private constructor(
    private readonly pool: pg.Pool,
    /** The URL without its password and parameters. */
    private readonly place: string,
  ) {}

  static async open(url: string): Promise<PostgresStore> {
    const place = placeOf(url);
    const pool = new pg.Pool({
      connectionString: url,
      fallback_application_name: 'countersign',
      max: CONNECTIONS,
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      query_timeout: QUERY_TIMEOUT_MS,
      keepAlive: true,
      allowExitOnIdle: true,
    });
    // The pool drops a broken idle connection by itself, but an error event that nobody hears ends the process.
    pool.on('error', () => {});
    const store = new PostgresStore(pool, place);
    try {
      // Looking first lets a role that may only read and insert use a table that another role made.
      const { rowCount } = await store.query("SELECT WHERE to_regclass('countersign_store') IS NOT NULL");
      if (rowCount === 0) await store.query(CREATE);
      return store;
    } catch (error) {
      await store.close();
      throw error;
    }
  }

  async putIfAbsent(collection: string, name: string, value: Uint8Array): Promise<boolean> {
    const { rowCount } = await this.query(PUT, [hashed(collection), hashed(name), value]);
    return rowCount === 1;
  }

  async get(collection: string, name: string): Promise<Uint8Array | undefined> {
    const { rows } = await this.query<{ value: Buffer }>(GET, [hashed(collection), hashed(name)]);
    return rows[0]?.value;
  }

  /** Reads page by page, so that a slow reader holds neither a connection nor the whole collection. */
  async *list(collection: string): AsyncIterable<Uint8Array> {
    let after: Buffer | undefined = Buffer.alloc(0);
    while (after) {
      const page: pg.QueryResult<{ name: Buffer; value: Buffer }> = await this.query(PAGE, [hashed(collection), after]);
      for (const row of page.rows) yield row.value;
      after = page.rows.at(-1)?.name;
    }
  }

  async close(): Promise<void> {
    if (!this.pool.ending) await this.pool.end();
  }

  private async query<Row extends object>(
    text: string,
    values?: Uint8Array[],
    tries = 10,
  ): Promise<pg.QueryResult<Row>> {
    try {
      return await this.pool.query<Row>(text, values);
    } catch (error) {
      // Where the default isolation is strict, a race rolls its loser back. No other failure proves that nothing was put.
      if (codeOf(error) === SERIALIZATION_FAILURE && tries > 1) return this.query(text, values, tries - 1);
      // Failing on each of a host's addresses gives an error with a code and no message.
      const problem = messageOf(error) || String(codeOf(error));
      const help = 'Check that PostgreSQL is running, and that COUNTERSIGN_STORE names a database that we may write.';
      throw new CountersignError('unavailable', `cannot use the store at ${this.place}: ${problem}`, help);
    }
  }
}

function placeOf(url: string): string {
  // A Unix socket's URL has no host: postgres://user@/database?host=/folder.
  const parsed = URL.parse(url) ?? URL.parse(url.replace('@/', '@localhost/'));
  // An @ after the host means that part of a password was read as the host or the database.
  const misread = parsed && (`${parsed.pathname}${parsed.hash}`.includes('@') || /^\?[^=]*@/.test(parsed.search));
  if (!parsed || misread || !/^postgres(ql)?:\/\//i.test(url)) {
    const help =
      'Write postgres://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode any / ? # or @ in the password.';
    throw new CountersignError('invalid_input', 'COUNTERSIGN_STORE is not a valid PostgreSQL URL', help);
  }
  return `postgres://${parsed.host}${parsed.pathname}`;
}
