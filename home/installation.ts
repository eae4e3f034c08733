import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { KeyRotation } from '../domain/evidence/keys.js';
import { codeOf, CountersignError } from '../domain/base/fault.js';
import { newId } from '../domain/base/ids.js';
import { Id, PublicKey } from '../domain/base/names.js';
import { validate } from '../domain/base/validate.js';
import type { ControlState } from '../domain/control/state.js';
import { freshReader, parseJson, writeJson } from './files.js';
import { ensureKey, readKey } from './keys.js';
import type { SigningKey } from './signatures.js';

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
const read = freshReader((text, path) => validate(Installation, parseJson(text, path), path));

export const ownKeyPath = (home: string, holder: 'engine' | 'gateway'): string => join(home, 'keys', `${holder}.json`);

function notAHome(home: string): never {
  const help = 'Run "countersign init", or set COUNTERSIGN_HOME.';
  throw new CountersignError('invalid_input', `${home} is not a Countersign home`, help);
}

/** A machine that joins an installation begins with nothing but a key. */
export function isHome(home: string): boolean {
  return existsSync(fileIn(home)) || existsSync(join(home, 'keys'));
}

export function requireHome(home: string): void {
  if (!isHome(home)) notAHome(home);
}

/** The home's own note of its installation, for what works with no store. The control log is the authority. */
export function findInstallation(home: string): Installation | undefined {
  return read(fileIn(home));
}

export function readInstallation(home: string): Installation {
  return findInstallation(home) ?? notAHome(home);
}

/** Brings that note up to the log. */
export function noteInstallation(
  home: string,
  { installation: id, engineKeys, rotations, gatewayKey }: ControlState,
): void {
  const noted = findInstallation(home);
  if (noted?.id === id && noted.engineKeys.length >= engineKeys.length) return;
  const installation: Installation = { type: 'installation', version: 1, id, engineKeys, rotations, gatewayKey };
  writeJson(fileIn(home), installation, { mode: 0o644 });
}

/** Gives a home its id and its own keys, unless it has them. */
export function ensureInstallation(home: string): Installation {
  if (!findInstallation(home)) {
    const engineKeys = [ensureKey(ownKeyPath(home, 'engine')).publicKey];
    const gatewayKey = ensureKey(ownKeyPath(home, 'gateway')).publicKey;
    const installation: Installation = { type: 'installation', version: 1, id: newId(), engineKeys, gatewayKey };
    writeJson(fileIn(home), installation, { mode: 0o644, keep: true });
  }
  return readInstallation(home);
}

/** A key that this process may not read, as a gateway may not read the engine's, is one that it does not hold. */
export function findOwnKey(home: string, holder: 'engine' | 'gateway'): SigningKey | undefined {
  try {
    return ownKey(home, holder);
  } catch (error) {
    if (codeOf(error) === 'unavailable') return undefined;
    throw error;
  }
}

export function ownKey(home: string, holder: 'engine' | 'gateway'): SigningKey {
  const key = readKey(ownKeyPath(home, holder));
  if (key) return key;
  const message = `the ${holder}'s key is missing: ${ownKeyPath(home, holder)}`;
  throw new CountersignError('unavailable', message, 'Copy it from the first home.');
}
