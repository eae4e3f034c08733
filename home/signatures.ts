import { LRUCache } from 'lru-cache';
import { canonical, hashWith } from '../domain/base/hash.js';
import { isObject } from '../domain/base/json.js';
import type { Signed } from '../domain/chain/commands.js';
import crypto, { type KeyObject } from 'node:crypto';

// Detached Ed25519 JWS (RFC 7515, appendix F) over the RFC 8785 form of a body. It calls node:crypto directly, since
// WebCrypto would queue each signature in the thread pool behind the store's flushes.

/** A public key is named by its 32 bytes in base64url: the `x` of its JWK, and the `kid` of its signatures. */
export interface SigningKey {
  publicKey: string;
  privateKey: KeyObject;
}

hashWith((data) => crypto.hash('sha256', data));

const encode = (text: string): string => Buffer.from(text).toString('base64url');

export function publicJwk(publicKey: string): { kty: 'OKP'; crv: 'Ed25519'; x: string } {
  return { kty: 'OKP', crv: 'Ed25519', x: publicKey };
}

export function sign<T>(body: T, { publicKey, privateKey }: SigningKey): Signed<T> {
  const header = encode(JSON.stringify({ alg: 'EdDSA', kid: publicKey }));
  const signature = crypto.sign(null, Buffer.from(`${header}.${encode(canonical(body))}`), privateKey);
  return { body, signature: `${header}..${signature.toString('base64url')}` };
}

/** The same signature with its payload put back, as any JOSE library reads it. */
export function compact({ body, signature }: Signed<unknown>): string {
  return signature.replace('..', `.${encode(canonical(body))}.`);
}

const keyObjects = new LRUCache<string, KeyObject>({
  max: 1000,
  memoMethod: (publicKey) => crypto.createPublicKey({ key: publicJwk(publicKey), format: 'jwk' }),
});

/** A command is verified when it is admitted and again at each recheck. Whether its key still stands is not kept here. */
const verified = new LRUCache<string, true>({ max: 1000 });

type Verifying = [algorithm: null, input: Buffer, key: KeyObject, signature: Buffer];

function signerIn(
  { body, signature }: Signed<unknown>,
  publicKeys: readonly string[],
  holds: (input: string, bytes: string, key: string) => boolean,
): string | undefined {
  const [, header, bytes] = /^([\w-]+)\.\.([\w-]{86})$/.exec(signature) ?? [];
  if (!header || !bytes) return undefined;
  try {
    const claimed: unknown = JSON.parse(Buffer.from(header, 'base64url').toString());
    const key =
      isObject(claimed) && claimed.alg === 'EdDSA' ? publicKeys.find((known) => known === claimed.kid) : undefined;
    return key && holds(`${header}.${encode(canonical(body))}`, bytes, key) ? key : undefined;
  } catch {
    return undefined;
  }
}

const verifying = (input: string, bytes: string, key: string): Verifying => [
  null,
  Buffer.from(input),
  keyObjects.memo(key),
  Buffer.from(bytes, 'base64url'),
];

/** Which of `publicKeys` signed this, if any did. */
export function signedBy(signed: Signed<unknown>, publicKeys: readonly string[]): string | undefined {
  return signerIn(signed, publicKeys, (input, bytes, key) => {
    const whole = crypto.hash('sha256', `${input}.${bytes}`);
    if (!verified.has(whole) && !crypto.verify(...verifying(input, bytes, key))) return false;
    verified.set(whole, true);
    return true;
  });
}

const verifyElsewhere = (terms: Verifying): Promise<boolean> =>
  new Promise((resolve) => crypto.verify(...terms, (error, holds) => resolve(!error && holds)));

/** Takes each signature at its word, and checks it on another core. Nothing that it said counts unless `allHold`. */
export class BackgroundSignatures {
  private readonly taken: Verifying[] = [];
  private held = Promise.resolve(true);

  readonly signedBy: typeof signedBy = (signed, publicKeys) =>
    signerIn(signed, publicKeys, (...parts) => this.taken.push(verifying(...parts)) > 0);

  /** Hands over those taken since the last time, and says whether all earlier ones held. One by one, they cost more. */
  handOver(): Promise<boolean> {
    const earlier = this.held;
    this.held = Promise.all([earlier, ...this.taken.splice(0).map(verifyElsewhere)]).then((all) => all.every(Boolean));
    return earlier;
  }

  async allHold(): Promise<boolean> {
    return (await this.handOver()) && this.held;
  }
}
