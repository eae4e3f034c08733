import { LRUCache } from 'lru-cache';
import type { Signed } from '../domain/commands.js';
import { limits } from '../domain/limits.js';
import type { Receipt } from '../domain/records.js';
import { sign, type SigningKey } from '../home/signatures.js';

// A worker mostly dispatches what it has just signed, and comparing a receipt is far cheaper than verifying it.

const issued = new LRUCache<string, { text: string; publicKey: string }>({ max: limits.unfinishedActions });

export function issue(body: Receipt, key: SigningKey): Signed<Receipt> {
  const receipt = sign(body, key);
  issued.set(receipt.signature, { text: JSON.stringify(body), publicKey: key.publicKey });
  return receipt;
}

export function wasIssuedHere({ body, signature }: Signed<Receipt>, publicKeys: string[]): boolean {
  const known = issued.get(signature);
  return known?.text === JSON.stringify(body) && publicKeys.includes(known.publicKey);
}
