import { bytesToHex } from '@noble/hashes/utils.js';
import { z } from 'zod';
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
