import pg from 'pg';
import { codeOf, CountersignError, messageOf } from '../../domain/base/fault.js';
import { openPool } from '../postgres.js';
import type { Database, Query, Value } from './database.js';

const CONNECTIONS = 5;

// A frozen indexer must not keep its lane locked, and no write needs to wait for a disk or a standby.
const WRITE = `BEGIN ISOLATION LEVEL READ COMMITTED;
  SET LOCAL idle_in_transaction_session_timeout = '10s'; SET LOCAL synchronous_commit = off`;
const READ = 'BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY';

const { JSON: JSON_TYPE, TIMESTAMPTZ } = pg.types.builtins;
const parseTime = pg.types.getTypeParser(TIMESTAMPTZ) as (text: string) => Date;
const parsers = new pg.TypeOverrides();
parsers.setTypeParser(JSON_TYPE, String);
parsers.setTypeParser(TIMESTAMPTZ, (text) => parseTime(text).toISOString());

/** The index in the store's database, over connections of its own, so that no claim ever waits for a list. */
export class PostgresDatabase implements Database {
  readonly types = {
    text: 'text COLLATE "C"',
    integer: 'integer',
    boolean: 'boolean',
    time: 'timestamptz',
    json: 'json',
  };
  private readonly pool: pg.Pool;
  private readonly place: string;

  constructor(url: string) {
    ({ pool: this.pool, place: this.place } = openPool(url, CONNECTIONS));
  }

  query: Query = (text, values) => this.on(this.pool)(text, values);

  read<T>(work: (query: Query) => Promise<T>): Promise<T> {
    return this.transaction(READ, work);
  }

  write<T>(work: (query: Query) => Promise<T>): Promise<T> {
    return this.transaction(WRITE, work);
  }

  async ensure(table: string, statements: string[]): Promise<void> {
    // Looking first lets a role that may only read use tables that another role made.
    if (await has(this.query, table)) return;
    await this.write(async (query) => {
      await query('SELECT pg_advisory_xact_lock(hashtext($1))', [table]);
      for (const statement of statements) await query(statement);
    });
  }

  async mayWrite(table: string): Promise<boolean> {
    return (await this.query("SELECT 1 WHERE has_table_privilege($1, 'UPDATE')", [table])).length > 0;
  }

  /** The tables stay, and with them the rights and views that a team has put on them. */
  async discard(tables: string[]): Promise<void> {
    await this.write(async (query) => {
      for (const table of tables) if (await has(query, table)) await query(`DELETE FROM ${table}`);
    });
  }

  async close(): Promise<void> {
    if (!this.pool.ending) await this.pool.end();
  }

  private fail(error: unknown): never {
    const help = 'Check that PostgreSQL is running, and that this role has the rights that docs/listing.md lists.';
    const problem = messageOf(error) || String(codeOf(error));
    throw new CountersignError('unavailable', `cannot use the index at ${this.place}: ${problem}`, help);
  }

  private on(client: pg.Pool | pg.PoolClient): Query {
    return <R>(text: string, values?: Value[]) =>
      client.query({ text, values, types: parsers }).then(
        ({ rows }) => rows as R[],
        (error: unknown) => this.fail(error),
      );
  }

  private async transaction<T>(begin: string, work: (query: Query) => Promise<T>): Promise<T> {
    const client = await this.pool.connect().catch((error: unknown) => this.fail(error));
    const query = this.on(client);
    let unfinished = true;
    try {
      await query(begin);
      const value = await work(query);
      await query('COMMIT');
      unfinished = false;
      return value;
    } finally {
      // Ending the connection rolls the transaction back.
      client.release(unfinished);
    }
  }
}

async function has(query: Query, table: string): Promise<boolean> {
  return (await query('SELECT 1 WHERE to_regclass($1) IS NOT NULL', [table])).length > 0;
}
