import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils.js';

/**
 * The RFC 8785 form of a value: the one spelling that is hashed, signed and stored. It checks nothing, since `checkJson`
 * has, and it is on every hot path. The tests compare it with the `canonicalize` package.
 */
export function canonical(value: unknown): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value) ?? 'null';
  if (Array.isArray(value)) return `[${Array.from(value, canonical).join(',')}]`;
  let members = '';
  for (const key of Object.keys(value).sort()) {
    const member = (value as Record<string, unknown>)[key];
    if (member !== undefined) members += `,${JSON.stringify(key)}:${canonical(member)}`;
  }
  return `{${members.slice(1)}}`;
}

export function hashBytes(bytes: Uint8Array): string {
  return `sha256:${bytesToHex(sha256(bytes))}`;
}

export function hashOf(value: unknown): string {
  return hashBytes(utf8ToBytes(canonical(value)));
}
