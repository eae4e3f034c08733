import { changeOfRoles } from '../config.js';
import { findOwnKey } from '../installation.js';
import type { ControlLog } from './log.js';

/** The log judges who may pause, so a home that can sign for the engine tells it of edits to the roles. */
export async function recordRoles(control: ControlLog): Promise<void> {
  const key = findOwnKey(control.home, 'engine')?.publicKey;
  await control.append((state) => (key === state.engineKeys.at(-1) ? changeOfRoles(control.home, state) : []));
}
