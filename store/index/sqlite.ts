import { mkdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'libsql';
import { LRUCache } from 'lru-cache';
import pRetry from 'p-retry';
import { codeOf, CountersignError, messageOf } from '../../domain/base/fault.js';
import type { Database, Query, Value } from './database.js';

const KEPT_STATEMENTS = 50;
/** SQLite's own wait for a lock would stop the event loop, and with it a worker's chains. */
const WHILE_LOCKED = {
  ...{ retries: 200, minTimeout: 2, maxTimeout: 50 },
  shouldRetry: (error: unknown): boolean => String(codeOf(error)).startsWith('SQLITE_BUSY'),
};

interface Connection {
  sqlite: Sqlite.Database;
  statements: LRUCache<string, Sqlite.Statement<[Value[]]>>;
  /** The inode that it has open. */
  file?: number;
}

/** The index in a folder of its own, for a store that is a folder. Anyone may delete it at any time. */
export class SqliteDatabase implements Database {
  readonly types = { text: 'TEXT', integer: 'INTEGER', boolean: 'INTEGER', time: 'TEXT', json: 'TEXT' };
  private readonly path: string;
  private readonly idle: Connection[] = [];

  constructor(private readonly folder: string) {
    this.path = join(folder, 'index.db');
  }

  query: Query = (text, values) => this.read((query) => query(text, values));

  read<T>(work: (query: Query) => Promise<T>): Promise<T> {
    // Its moment is that of its first read.
    return this.transaction('BEGIN; SELECT 1 FROM sqlite_schema LIMIT 1', work);
  }

  write<T>(work: (query: Query) => Promise<T>): Promise<T> {
    return this.transaction('BEGIN IMMEDIATE', work);
  }

  async ensure(table: string, statements: string[]): Promise<void> {
    if ((await this.query('SELECT 1 FROM sqlite_schema WHERE name = $1', [table])).length > 0) return;
    await this.write(async (query) => {
      for (const statement of statements) await query(statement);
    });
  }

  mayWrite(): Promise<boolean> {
    return Promise.resolve(true);
  }

  /** Removing the file also mends one that is damaged. */
  async discard(): Promise<void> {
    await this.close();
    rmSync(this.folder, { recursive: true, force: true });
  }

  close(): Promise<void> {
    for (const { sqlite } of this.idle.splice(0)) sqlite.close();
    return Promise.resolve();
  }

  private fail(error: unknown): never {
    const help = 'Check that its disk has room. To make it again, run: countersign index rebuild';
    throw new CountersignError('unavailable', `cannot use the index at ${this.path}: ${messageOf(error)}`, help);
  }

  private connect(): Connection {
    const inode = (): number | undefined => statSync(this.path, { throwIfNoEntry: false })?.ino;
    if (this.idle.some(({ file }) => file !== inode())) void this.close();
    const kept = this.idle.pop();
    if (kept) return kept;
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    const sqlite = new Sqlite(this.path);
    const statements: Connection['statements'] = new LRUCache({
      max: KEPT_STATEMENTS,
      memoMethod: (text) => sqlite.prepare<[Value[]]>(text.replaceAll('$', '?')),
    });
    return { sqlite, statements, file: inode() };
  }

  private begin(statement: string): Connection {
    const connection = this.connect();
    try {
      connection.sqlite.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; ${statement}`);
      return connection;
    } catch (error) {
      this.release(connection);
      throw error;
    }
  }

  private release(connection: Connection): void {
    if (connection.sqlite.inTransaction) connection.sqlite.exec('ROLLBACK');
    this.idle.push(connection);
  }

  private async transaction<T>(begin: string, work: (query: Query) => Promise<T>): Promise<T> {
    const connection = await pRetry(() => this.begin(begin), WHILE_LOCKED).catch((error: unknown) => this.fail(error));
    const query: Query = <R>(text: string, values: Value[] = []) =>
      new Promise<R[]>((resolve) => resolve(connection.statements.memo(text).all(values) as R[])).catch(
        (error: unknown) => this.fail(error),
      );
    try {
      const value = await work(query);
      await query('COMMIT');
      return value;
    } finally {
      this.release(connection);
    }
  }
}
