import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils.js';

const PLAIN = /^[ !#-[\]-~]*$/;
const quoted = (text: string): string => (PLAIN.test(text) ? `"${text}"` : JSON.stringify(text));

/**
 * The RFC 8785 form of a value: the one spelling that is hashed, signed and stored. It checks nothing, since `checkJson`
 * has, and it is on every hot path. The tests compare it with the `canonicalize` package.
 */
export function canonical(value: unknown): string {
  if (typeof value === 'string') return quoted(value);
  if (typeof value !== 'object' || value === null) return JSON.stringify(value) ?? 'null';
  if (Array.isArray(value)) return `[${Array.from(value, canonical).join(',')}]`;
  let members = '';
  for (const key of Object.keys(value).sort()) {
    const member = (value as Record<string, unknown>)[key];
    if (member !== undefined) members += `,${quoted(key)}:${canonical(member)}`;
  }
  return `{${members.slice(1)}}`;
}

type Digest = (data: Uint8Array | string) => string;
let digest: Digest = (data) => bytesToHex(sha256(typeof data === 'string' ? utf8ToBytes(data) : data));

/** Workflows and pages hash in JavaScript. A worker hands in its platform's SHA-256, in hex, which is faster. */
export function hashWith(native: Digest): void {
  digest = native;
}

export function hashBytes(bytes: Uint8Array): string {
  return `sha256:${digest(bytes)}`;
}

export function hashOf(value: unknown): string {
  return `sha256:${digest(canonical(value))}`;
}
