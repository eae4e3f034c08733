import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Signed } from '../domain/chain/commands.js';
import { hashOf } from '../domain/base/hash.js';
import { limits } from '../domain/base/limits.js';
import type { Receipt } from '../domain/chain/records.js';
import { sign, type SigningKey } from '../home/signatures.js';

// A worker mostly dispatches what it has just signed, which allows two short cuts. It compares the receipt instead of
// verifying it; and it proves its report to the chain with a password, of which the chain was given the hash.

const issued = new LRUCache<string, { text: string; publicKey: string; password: string }>({
  max: limits.unfinishedActions,
});

export function issue(body: Receipt, key: SigningKey): { receipt: Signed<Receipt>; passwordHash: string } {
  const receipt = sign(body, key);
  const password = randomUUID();
  issued.set(receipt.signature, { text: JSON.stringify(body), publicKey: key.publicKey, password });
  return { receipt, passwordHash: hashOf(password) };
}

export function wasIssuedHere({ body, signature }: Signed<Receipt>, publicKeys: string[]): boolean {
  const known = issued.get(signature);
  return known?.text === JSON.stringify(body) && publicKeys.includes(known.publicKey);
}

/** It is given out once. */
export function takePassword({ signature }: Signed<Receipt>): string | undefined {
  const password = issued.get(signature)?.password;
  issued.delete(signature);
  return password;
}
