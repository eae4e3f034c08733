import { resolve } from 'node:path';
import { CountersignError } from '../domain/base/fault.js';
import { DirectoryStore } from './directory.js';
import type { Store } from './store.js';

/** Where COUNTERSIGN_STORE points, a folder or a PostgreSQL URL, or else the folder in the home. */
export function locateStore(home: string, env: NodeJS.ProcessEnv): { folder: string } | { url: string } {
  const setting = env.COUNTERSIGN_STORE?.trim();
  if (!setting) return { folder: resolve(home, 'store') };
  // A mistyped URL must not become the name of a folder, password and all.
  if (/^postgres(ql)?:|\b(host|dbname|password)=/i.test(setting)) return { url: setting };
  const scheme = /^[a-z][a-z0-9+.-]+:\//i.exec(setting)?.[0];
  if (scheme) {
    const message = `COUNTERSIGN_STORE begins with "${scheme}", which is no kind of store`;
    throw new CountersignError('invalid_input', message, 'Give a folder, or a URL that begins with postgres://.');
  }
  return { folder: resolve(setting) };
}

export async function openStore(home: string, env: NodeJS.ProcessEnv = process.env): Promise<Store> {
  const place = locateStore(home, env);
  return 'url' in place
    ? (await import('./postgres.js')).PostgresStore.open(place.url)
    : new DirectoryStore(place.folder);
}
