import { renameSync } from 'node:fs';
import { CountersignError } from '../domain/base/fault.js';
import { Id } from '../domain/base/names.js';
import { validate } from '../domain/base/validate.js';
import type { Change } from '../domain/control/entry.js';
import {
  activePrincipal,
  findPrincipal,
  listPrincipals,
  principalNamed,
  standingKeys,
} from '../domain/control/principals.js';
import type { Principal } from '../domain/control/state.js';
import type { ControlLog } from './control/log.js';
import { ensureKey, principalKeyPath, readKey } from './keys.js';

// In each of these, `by` is whom the entry names. By default that is the machine's user.

/** Adds a principal, with a private key in this home unless `withKey` is false. Adding the same one again is harmless. */
export async function addPrincipal(
  control: ControlLog,
  name: string,
  role: string,
  { withKey = true, by }: { withKey?: boolean; by?: string } = {},
): Promise<Principal> {
  validate(Id, name, 'the name');
  if (name === 'engine')
    throw new CountersignError('invalid_input', 'the name "engine" is reserved', 'Choose another.');
  const state = await control.append(
    (before): Change[] => {
      const found = findPrincipal(before, name);
      if (found?.role === role && !found.revoked) return [];
      const keys = withKey && !found ? [ensureKey(principalKeyPath(control.home, name)).publicKey] : [];
      // Some file systems ignore case, and would give two names one key.
      const twin = listPrincipals(before).find((other) => other.keys.some(({ key }) => key === keys[0]));
      if (twin)
        throw new CountersignError(
          'key_conflict',
          `${name} would have the key of ${twin.name}`,
          'Choose another name.',
        );
      return [{ kind: 'principal.add', name, role, keys }];
    },
    { by },
  );
  return principalNamed(state, name);
}

/** The record stays, so that past signatures can still be read. */
export async function revokePrincipal(control: ControlLog, name: string, by?: string): Promise<Principal> {
  const state = await control.append(
    (before) => (principalNamed(before, name).revoked ? [] : [{ kind: 'principal.revoke', name }]),
    { by },
  );
  return principalNamed(state, name);
}

export async function changeRole(control: ControlLog, name: string, role: string, by?: string): Promise<Principal> {
  const state = await control.append(
    (before) => (activePrincipal(before, name).role === role ? [] : [{ kind: 'principal.role', name, role }]),
    { by },
  );
  return principalNamed(state, name);
}

/**
 * Gives a principal a new key in this home, and retires the old one wherever it is. The new key is on disk before the
 * log names it, and running this again finishes a rotation that a crash interrupted.
 */
export async function rotatePrincipalKey(control: ControlLog, name: string, by?: string): Promise<Principal> {
  const path = principalKeyPath(control.home, validate(Id, name, 'the name'));
  const nextPath = `${path}.next`;
  const state = await control.append(
    (before) => {
      const retired = standingKeys(activePrincipal(before, name), 'key');
      if (retired.length === 0) {
        const help = `Replace a browser with "principal unlink" and "principal link", or a token with a new one.`;
        throw new CountersignError('wrong_state', `${name} has no key to replace`, help);
      }
      if (retired.includes(readKey(nextPath)?.publicKey ?? '')) return [];
      return [{ kind: 'principal.rotate', name, retired, key: ensureKey(nextPath).publicKey }];
    },
    { by },
  );
  renameSync(nextPath, path);
  return principalNamed(state, name);
}
