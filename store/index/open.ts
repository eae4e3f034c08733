import { join } from 'node:path';
import { locateStore } from '../open.js';
import type { Database } from './database.js';

/** The database of the index, which is wherever the store is. Nothing is opened until it is used. */
export async function openDatabase(home: string, env: NodeJS.ProcessEnv = process.env): Promise<Database> {
  const store = locateStore(home, env);
  if ('url' in store) return new (await import('./postgres.js')).PostgresDatabase(store.url);
  return new (await import('./sqlite.js')).SqliteDatabase(join(store.folder, 'index'));
}
