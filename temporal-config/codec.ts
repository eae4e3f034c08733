import type { Payload, PayloadCodec } from '@temporalio/common';
import { Cipher, keyIdIn } from '../store/cipher.js';

const ENCRYPTED = Buffer.from('binary/encrypted');
const PLACE = 'a history';
/** A payload's own metadata says only how it is encoded, and is kept under these names. */
const INNER = 'inner-';

/** Encrypts all that Temporal keeps of a chain, but for its search attributes. */
export function codecOf(cipher: Cipher): PayloadCodec {
  async function decode(payload: Payload): Promise<Payload> {
    const { metadata, data } = payload;
    const id = data && metadata?.encoding && ENCRYPTED.equals(metadata.encoding) && keyIdIn(data);
    // Anyone can signal. What no key of ours made stays garbled, on every replay, and holds up no chain.
    if (!id || !(await cipher.keys.isOurs(id))) return payload;
    cipher.keys.named(id);
    const inner = Object.entries(metadata).filter(([name]) => name.startsWith(INNER));
    try {
      return {
        metadata: Object.fromEntries(inner.map(([name, value]) => [name.slice(INNER.length), value])),
        data: cipher.decrypt(data, PLACE),
      };
    } catch {
      return payload;
    }
  }

  return {
    async encode(payloads) {
      const id = await cipher.keys.current();
      if (!id) return payloads;
      return payloads.map(({ metadata, data }) => ({
        metadata: {
          ...Object.fromEntries(Object.entries(metadata ?? {}).map(([name, value]) => [INNER + name, value])),
          encoding: ENCRYPTED,
        },
        data: cipher.encrypt(id, data ?? new Uint8Array(), PLACE),
      }));
    },
    decode: (payloads) => Promise.all(payloads.map(decode)),
  };
}
