import { CountersignError } from '../../domain/base/fault.js';
import { Receipt } from '../../domain/chain/records.js';
import { quote } from '../../domain/base/text.js';
import { signedBy } from '../../home/signatures.js';

/** What a receipt is checked against. */
export interface ReceiptCheck {
  /** The engine's public keys, as `/.well-known/jwks.json` serves them. Never take them from the request. */
  keys: readonly { x?: string }[];
  /** What it must be for. Give `target` at least, or a receipt for another of the engine's effects will pass. */
  expect?: Partial<Pick<Receipt, 'ref' | 'try' | 'tool' | 'target' | 'actor'>>;
  /** How long after its end it is still taken, for the way here and for clocks that differ. Default: 5000. */
  leewayMs?: number;
}

function refuse(problem: string): never {
  throw new CountersignError('forbidden', `the receipt ${problem}`, 'Do not carry out the request.');
}

function decode(payload: string): unknown {
  try {
    return JSON.parse(Buffer.from(payload, 'base64url').toString());
  } catch {
    return refuse('is not a compact JWS');
  }
}

/**
 * For receivers: checks the value of `Countersign-Receipt`, and returns what the engine states in it. Throws
 * `forbidden` unless the engine signed it, it has not run out, and it is for what you expect. It does not notice a
 * replay within its 30 seconds: keep `ref` and `try` for that.
 */
export function verifyReceipt(
  jws: string | null | undefined,
  { keys, expect = {}, leewayMs = 5000 }: ReceiptCheck,
): Receipt {
  if (!jws) refuse('is missing');
  const [, header, payload = '', signature] = /^([\w-]+)\.([\w-]+)\.([\w-]+)$/.exec(jws) ?? [];
  const body = decode(payload);
  const known = keys.flatMap(({ x }) => x ?? []);
  if (!signedBy({ body, signature: `${header}..${signature}` }, known)) refuse('is not signed by any of these keys');
  // The engine signs other things with the same key.
  const receipt = Receipt.safeParse(body).data ?? refuse('is something else that the engine signed');
  if (Date.now() > Date.parse(receipt.expiresAt) + leewayMs) refuse(`ran out at ${receipt.expiresAt}`);
  for (const field of Object.keys(expect) as (keyof typeof expect)[]) {
    if (receipt[field] !== expect[field])
      refuse(`is for the ${field} ${quote(receipt[field])}, not ${quote(expect[field])}`);
  }
  return receipt;
}
