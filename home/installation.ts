import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { KeyRotation } from '../domain/evidence/keys.js';
import { CountersignError } from '../domain/base/fault.js';
import { newId } from '../domain/base/ids.js';
import { Id, PublicKey } from '../domain/base/names.js';
import { iso } from '../domain/base/time.js';
import { validate } from '../domain/base/validate.js';
import { freshReader, parseJson, writeJson } from './files.js';
import { ensureKey, readKey } from './keys.js';
import { sign, type SigningKey } from './signatures.js';

const Installation = z.object({
  type: z.literal('installation'),
  version: z.literal(1),
  id: Id,
  /** Every key that the engine has had, the present one last. */
  engineKeys: z.array(PublicKey).min(1),
  rotations: z.array(KeyRotation).optional(),
  gatewayKey: PublicKey,
});
export type Installation = z.infer<typeof Installation>;

const fileIn = (home: string): string => join(home, 'installation.json');
const keyFile = (home: string, holder: 'engine' | 'gateway'): string => join(home, 'keys', `${holder}.json`);
const read = freshReader((text, path) => validate(Installation, parseJson(text, path), path));

export function readInstallation(home: string): Installation {
  const installation = read(fileIn(home));
  if (installation) return installation;
  const help = 'Run "countersign init", or set COUNTERSIGN_HOME.';
  throw new CountersignError('invalid_input', `${home} is not a Countersign home`, help);
}

/** Gives a home its id and its own keys, unless it has them. */
export function ensureInstallation(home: string): Installation {
  if (!read(fileIn(home))) {
    const engineKeys = [ensureKey(keyFile(home, 'engine')).publicKey];
    const gatewayKey = ensureKey(keyFile(home, 'gateway')).publicKey;
    const installation: Installation = { type: 'installation', version: 1, id: newId(), engineKeys, gatewayKey };
    writeJson(fileIn(home), installation, { mode: 0o644, keep: true });
  }
  return readInstallation(home);
}

export function ownKey(home: string, holder: 'engine' | 'gateway'): SigningKey {
  const path = keyFile(home, holder);
  const key = readKey(path);
  if (key) return key;
  throw new CountersignError('unavailable', `the ${holder}'s key is missing: ${path}`, 'Copy it from the first home.');
}

/**
 * Gives the engine a new key, and destroys the old one. The new key is announced before it signs anything, so a running
 * worker never meets a signature that it cannot place. Running this again finishes a rotation that a crash interrupted.
 */
export function rotateEngineKey(home: string): Installation {
  const installation = readInstallation(home);
  const { id, engineKeys, rotations = [] } = installation;
  const old = ownKey(home, 'engine');
  const nextFile = join(home, 'keys', 'engine.next.json');
  const announced = readKey(nextFile)?.publicKey === engineKeys.at(-1);
  if (!announced) {
    if (old.publicKey !== engineKeys.at(-1)) {
      const help = 'Copy keys/engine.json from the home where the key was last rotated.';
      throw new CountersignError('wrong_state', `${keyFile(home, 'engine')} is not the engine's present key`, help);
    }
    const next = ensureKey(nextFile);
    const [from, to] = [old.publicKey, next.publicKey];
    const body = { type: 'key-rotation', version: 1, installation: id, from, to, at: iso(Date.now()) } as const;
    const rotation = { body, signatures: { from: sign(body, old).signature, to: sign(body, next).signature } };
    const rotated = { ...installation, engineKeys: [...engineKeys, to], rotations: [...rotations, rotation] };
    writeJson(fileIn(home), rotated, { mode: 0o644 });
  }
  renameSync(nextFile, keyFile(home, 'engine'));
  return readInstallation(home);
}
