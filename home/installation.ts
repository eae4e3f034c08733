import { join } from 'node:path';
import { z } from 'zod';
import { CountersignError } from '../domain/fault.js';
import { newId } from '../domain/ids.js';
import { Id } from '../domain/names.js';
import { validate } from '../domain/validate.js';
import { freshReader, parseJson, writeJson } from './files.js';
import { ensureKey, PublicKey, readKey } from './keys.js';
import type { SigningKey } from './signatures.js';

const Installation = z.object({
  type: z.literal('installation'),
  version: z.literal(1),
  id: Id,
  /** Every key that the engine has had, the present one last. */
  engineKeys: z.array(PublicKey).min(1),
  gatewayKey: PublicKey,
});
export type Installation = z.infer<typeof Installation>;

const fileIn = (home: string): string => join(home, 'installation.json');
const keyFile = (home: string, holder: 'engine' | 'gateway'): string => join(home, 'keys', `${holder}.json`);
const read = freshReader((text, path) => validate(Installation, parseJson(text, path), path));

export function readInstallation(home: string): Installation {
  const installation = read(fileIn(home));
  if (installation) return installation;
  const help = 'Run "countersign init", or set COUNTERSIGN_HOME.';
  throw new CountersignError('invalid_input', `${home} is not a Countersign home`, help);
}

/** Gives a home its id and its own keys, unless it has them. */
export function ensureInstallation(home: string): Installation {
  if (!read(fileIn(home))) {
    const engineKeys = [ensureKey(keyFile(home, 'engine')).publicKey];
    const gatewayKey = ensureKey(keyFile(home, 'gateway')).publicKey;
    const installation: Installation = { type: 'installation', version: 1, id: newId(), engineKeys, gatewayKey };
    writeJson(fileIn(home), installation, { mode: 0o644, keep: true });
  }
  return readInstallation(home);
}

export function ownKey(home: string, holder: 'engine' | 'gateway'): SigningKey {
  const path = keyFile(home, holder);
  const key = readKey(path);
  if (key) return key;
  throw new CountersignError('unavailable', `the ${holder}'s key is missing: ${path}`, 'Copy it from the first home.');
}
