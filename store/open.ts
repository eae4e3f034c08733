import { resolve } from 'node:path';
import { CountersignError } from '../domain/base/fault.js';
import { DirectoryStore } from './directory.js';
import type { Store } from './store.js';

/** The store that COUNTERSIGN_STORE names, a folder or a PostgreSQL URL, or else the one in the home. */
export async function openStore(home: string, env: NodeJS.ProcessEnv = process.env): Promise<Store> {
  const setting = env.COUNTERSIGN_STORE?.trim();
  if (!setting) return new DirectoryStore(resolve(home, 'store'));
  // A mistyped URL must not become the name of a folder, password and all.
  if (/^postgres(ql)?:|\b(host|dbname|password)=/i.test(setting)) {
    const { PostgresStore } = await import('./postgres.js');
    return PostgresStore.open(setting);
  }
  const scheme = /^[a-z][a-z0-9+.-]+:\//i.exec(setting)?.[0];
  if (scheme) {
    const message = `COUNTERSIGN_STORE begins with "${scheme}", which is no kind of store`;
    throw new CountersignError('invalid_input', message, 'Give a folder, or a URL that begins with postgres://.');
  }
  return new DirectoryStore(resolve(setting));
}
