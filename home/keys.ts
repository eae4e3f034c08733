import crypto from 'node:crypto';
import { join } from 'node:path';
import { z } from 'zod';
import { CountersignError } from '../domain/base/fault.js';
import { Id, PublicKey } from '../domain/base/names.js';
import { validate } from '../domain/base/validate.js';
import { freshReader, parseJson, writeJson } from './files.js';
import { publicJwk, type SigningKey } from './signatures.js';

const KeyFile = z.object({ type: z.literal('private-key'), version: z.literal(1), x: PublicKey, d: PublicKey });

export const readKey = freshReader((text, path): SigningKey => {
  try {
    const { x, d } = validate(KeyFile, parseJson(text, path));
    return { publicKey: x, privateKey: crypto.createPrivateKey({ key: { ...publicJwk(x), d }, format: 'jwk' }) };
  } catch {
    // The parser's own message could quote the key.
    throw new CountersignError('invalid_input', `${path} is not a private key`, 'Restore it from a backup.');
  }
});

/** A new key, as the two halves of its JWK. */
export function newKey(): { x: string; d: string } {
  const { x = '', d = '' } = crypto.generateKeyPairSync('ed25519').privateKey.export({ format: 'jwk' });
  return { x, d };
}

/** Returns the key in this file, which is made if there is none. */
export function ensureKey(path: string): SigningKey {
  const existing = readKey(path);
  if (existing) return existing;
  writeJson(path, { type: 'private-key', version: 1, ...newKey() }, { keep: true });
  return ensureKey(path);
}

export function principalKeyPath(home: string, name: string): string {
  return join(home, 'keys', 'principals', `${name}.json`);
}

/** A principal's private key, if this home holds one. */
export function localKey(home: string, name: string): SigningKey | undefined {
  return Id.safeParse(name).success ? readKey(principalKeyPath(home, name)) : undefined;
}
