import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';
import { CountersignError } from '../domain/base/fault.js';

/** Where a cipher gets its keys. An id is 16 hex digits. */
export interface DataKeys {
  /** The id of the key that encrypts, if encryption is on. */
  current(): Promise<string | undefined>;
  /** Throws if this machine lacks it. */
  named(id: string): Buffer;
  /** Whether the installation has ever encrypted with it. */
  isOurs(id: string): Promise<boolean>;
}

// A stored format: MAGIC, the key's id, a salt, the tag, and then the ciphertext.
const MAGIC = Buffer.from('\0countersign-aes');
const [ID, SALT, TAG, TEXT] = [16, 24, 40, 56];
/** Each value has a key of its own, made from its salt, so no count of values wears a data key out. */
const IV = Buffer.alloc(12);
/** Marks a clear value that happens to begin like an encrypted one. */
const NO_KEY = '0'.repeat(16);

const view = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

export function keyIdIn(bytes: Uint8Array): string | undefined {
  return MAGIC.equals(bytes.subarray(0, ID)) ? view(bytes).toString('hex', ID, SALT) : undefined;
}

/** AES-256-GCM. `place` says where a value belongs, and it opens nowhere else. */
export class Cipher {
  constructor(readonly keys: DataKeys) {}

  encrypt(id: string | undefined, bytes: Uint8Array, place: string): Uint8Array {
    if (!id) return keyIdIn(bytes) === undefined ? bytes : Buffer.concat([MAGIC, Buffer.from(NO_KEY, 'hex'), bytes]);
    const salt = randomBytes(TAG - SALT);
    const cipher = createCipheriv('aes-256-gcm', this.keyFor(id, salt), IV).setAAD(Buffer.from(place));
    const text = [cipher.update(bytes), cipher.final()];
    return Buffer.concat([MAGIC, Buffer.from(id, 'hex'), salt, cipher.getAuthTag(), ...text]);
  }

  /** What was never encrypted comes back as it is. */
  decrypt(bytes: Uint8Array, place: string): Uint8Array {
    const id = keyIdIn(bytes);
    if (id === undefined) return bytes;
    if (id === NO_KEY) return bytes.subarray(SALT);
    const key = this.keyFor(id, bytes.subarray(SALT, TAG));
    try {
      const decipher = createDecipheriv('aes-256-gcm', key, IV, { authTagLength: TEXT - TAG });
      decipher.setAAD(Buffer.from(place)).setAuthTag(bytes.subarray(TAG, TEXT));
      return Buffer.concat([decipher.update(bytes.subarray(TEXT)), decipher.final()]);
    } catch {
      throw new CountersignError(
        'unavailable',
        `an encrypted value in ${place} was altered`,
        'Restore it from a backup.',
      );
    }
  }

  private keyFor(id: string, salt: Uint8Array): Buffer {
    return createHmac('sha256', this.keys.named(id)).update(salt).digest();
  }
}

export function missingKey(id: string): CountersignError {
  const help = 'Copy keys/data.json from a home that has it, or set COUNTERSIGN_DATA_KEYS. Nothing is lost meanwhile.';
  return new CountersignError('unavailable', `this machine lacks the data key ${id}`, help);
}

export const NO_CIPHER = new Cipher({
  current: () => Promise.resolve(undefined),
  isOurs: () => Promise.resolve(false),
  named(id) {
    throw missingKey(id);
  },
});
