import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils.js';
import canonicalize from 'canonicalize';

/** The RFC 8785 form of a value: the one spelling that is hashed, signed and stored. */
export function canonical(value: unknown): string {
  return canonicalize(value) ?? 'null';
}

export function hashBytes(bytes: Uint8Array): string {
  return `sha256:${bytesToHex(sha256(bytes))}`;
}

export function hashOf(value: unknown): string {
  return hashBytes(utf8ToBytes(canonical(value)));
}
