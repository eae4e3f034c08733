import { bytesToHex } from '@noble/hashes/utils.js';
import { z } from 'zod';
import { ensure, type RecordOf, type SignedBy } from './format.js';
import { Time } from '../base/names.js';

/** A public key's short name: its first six bytes. It is hexadecimal, since a key itself can begin like an option. */
export function keyId(key: string): string {
  const bytes = atob(key.slice(0, 8).replaceAll('-', '+').replaceAll('_', '/'));
  return bytesToHex(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)));
}

/** One rotation of the engine's key. Both keys sign it, so that whoever trusts either can trust the other. */
export const KeyRotation = z.object({
  body: z.object({
    type: z.literal('key-rotation'),
    version: z.literal(1),
    installation: z.string(),
    from: z.string(),
    to: z.string(),
    at: Time,
  }),
  signatures: z.object({ from: z.string(), to: z.string() }),
});
export type KeyRotation = z.infer<typeof KeyRotation>;

/** All that a verifier believes: one key of the engine, and the keys that it had before. */
export interface Trust {
  key: string;
  retired: string[];
}

/** The engine's keys as an export's first record tells them, oldest first, if the trusted key vouches for them. */
export function keysOf(header: RecordOf<'evidence'>, trust: Trust, signedBy: SignedBy): string[] {
  const keys = [header.rotations[0]?.body.from ?? header.key];
  for (const { body, signatures } of header.rotations) {
    const { type, from, to } = body;
    const both =
      signedBy({ body, signature: signatures.from }, [from]) && signedBy({ body, signature: signatures.to }, [to]);
    ensure(both && type === 'key-rotation' && from === keys.at(-1), `the rotation to the key ${to} is not genuine`);
    keys.push(to);
  }
  ensure(keys.at(-1) === header.key, `no rotation leads to the key ${header.key}`);
  // A retired key vouches for no successor: whoever stole it could name their own.
  ensure(
    keys.includes(trust.key) || trust.retired.includes(header.key),
    `it is signed with the key ${header.key}, which the trusted key ${trust.key} does not vouch for`,
  );
  return keys;
}
