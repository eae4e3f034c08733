import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { CountersignError } from '../domain/base/fault.js';
import { iso } from '../domain/base/time.js';
import type { ControlState } from '../domain/control/state.js';
import type { ControlLog } from './control/log.js';
import { ownKey, ownKeyPath } from './installation.js';
import { ensureKey, readKey } from './keys.js';
import { sign } from './signatures.js';

/**
 * Gives the engine a new key, and destroys the old one. The log announces the new key before it signs anything else, so
 * no worker meets a signature that it cannot place. Running this again finishes a rotation that a crash interrupted.
 */
export async function rotateEngineKey(control: ControlLog, by?: string): Promise<ControlState> {
  const [path, nextPath] = [ownKeyPath(control.home, 'engine'), join(control.home, 'keys', 'engine.next.json')];
  let state = await control.read();
  const old = ownKey(control.home, 'engine');
  if (readKey(nextPath)?.publicKey !== state.engineKeys.at(-1)) {
    if (old.publicKey !== state.engineKeys.at(-1)) {
      const help = 'Copy keys/engine.json from the home where the key was last rotated.';
      throw new CountersignError('wrong_state', `${path} is not the engine's present key`, help);
    }
    const next = ensureKey(nextPath);
    const [{ installation }, from, to] = [state, old.publicKey, next.publicKey];
    const body = { type: 'key-rotation', version: 1, installation, from, to, at: iso(Date.now()) } as const;
    const rotation = { body, signatures: { from: sign(body, old).signature, to: sign(body, next).signature } };
    state = await control.append(() => [{ kind: 'key.rotate', rotations: [rotation] }], { by, key: next });
  }
  renameSync(nextPath, path);
  return state;
}
