import { CountersignError } from '../../../../domain/base/fault.js';
import { canonical } from '../../../../domain/base/hash.js';
import type { Signed } from '../../../../domain/chain/commands.js';

// This browser's key. The private half cannot be exported, not even by this page: it can only be asked to sign.

export interface Identity {
  name: string;
  installation: string;
  publicKey: string;
  privateKey: CryptoKey;
}

const [DATABASE, TABLE] = ['countersign', 'identities'];

function base64url(bytes: ArrayBuffer | Uint8Array): string {
  const binary = Array.from(new Uint8Array(bytes), (byte) => String.fromCharCode(byte)).join('');
  return btoa(binary).replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '');
}

type Key = Pick<Identity, 'publicKey' | 'privateKey'>;

export async function newKey(): Promise<Key> {
  if (!isSecureContext) {
    const help = 'Put the gateway behind TLS and set publicUrl, or open it as localhost.';
    throw new CountersignError('unavailable', 'a browser signs only on a page that came over HTTPS', help);
  }
  const { publicKey, privateKey } = await crypto.subtle.generateKey('Ed25519', false, ['sign', 'verify']).catch(() => {
    throw new CountersignError('unavailable', 'this browser cannot make an Ed25519 key', 'Update it.');
  });
  return { publicKey: base64url(await crypto.subtle.exportKey('raw', publicKey)), privateKey };
}

/** The key that a link carries, as the two halves of its JWK. It signs this browser's key, and is sent nowhere. */
export async function keyOfLink(secret: string): Promise<Key> {
  const [x = '', d = ''] = secret.split('.');
  const jwk = { kty: 'OKP', crv: 'Ed25519', x, d };
  const privateKey = await crypto.subtle.importKey('jwk', jwk, 'Ed25519', false, ['sign']).catch(() => {
    throw new CountersignError('invalid_input', 'this link is not whole', 'Copy all of it, up to the last character.');
  });
  return { publicKey: x, privateKey };
}

/** The same detached JWS that the command line makes. */
export async function sign<T>(body: T, { publicKey, privateKey }: Key): Promise<Signed<T>> {
  const utf8 = new TextEncoder();
  const header = base64url(utf8.encode(JSON.stringify({ alg: 'EdDSA', kid: publicKey })));
  const input = utf8.encode(`${header}.${base64url(utf8.encode(canonical(body)))}`);
  return { body, signature: `${header}..${base64url(await crypto.subtle.sign('Ed25519', privateKey, input))}` };
}

function inTable<T>(mode: IDBTransactionMode, use: (table: IDBObjectStore) => IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const fail = (): void =>
      reject(new CountersignError('unavailable', 'this browser cannot keep a key', 'Allow this site to store data.'));
    const opening = indexedDB.open(DATABASE);
    opening.onupgradeneeded = () => opening.result.createObjectStore(TABLE);
    opening.onerror = fail;
    opening.onsuccess = () => {
      const transaction = opening.result.transaction(TABLE, mode);
      const request = use(transaction.objectStore(TABLE));
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = fail;
      opening.result.close();
    };
  });
}

// One host can serve several installations, each under its own path.

export function loadIdentity(slot = ''): Promise<Identity | undefined> {
  return inTable('readonly', (table) => table.get(location.pathname + slot) as IDBRequest<Identity | undefined>);
}

export async function saveIdentity(identity: Identity | undefined, slot = ''): Promise<void> {
  await inTable('readwrite', (table) => table.put(identity, location.pathname + slot));
}
