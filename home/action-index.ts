import type { Ledger } from '../store/ledger.js';
import { Register, type EngineKeys } from '../store/register.js';
import { ActionIndex } from '../store/index/action-index.js';
import { openDatabase } from '../store/index/open.js';
import type { Signed } from '../domain/chain/commands.js';
import type { ControlState } from '../domain/control/state.js';
import type { ControlLog } from './control/log.js';
import { sign, signedBy } from './signatures.js';
import { findOwnKey, ownKey } from './installation.js';

export async function openIndex(control: ControlLog, ledger: Ledger, env: NodeJS.ProcessEnv): Promise<ActionIndex> {
  await control.read();
  return new ActionIndex(
    await openDatabase(control.home, env),
    ledger,
    new Register(ledger.store, engineKeysOf(control)),
  );
}

/** The engine's keys in this home. They are read at each use, since they can be rotated at any time. */
export function engineKeysOf(control: ControlLog): EngineKeys {
  const isAmong = (statement: Signed<unknown>, state?: ControlState): boolean =>
    signedBy(statement, state?.engineKeys ?? []) !== undefined;
  return {
    canSign: () => findOwnKey(control.home, 'engine') !== undefined,
    sign: (body) => sign(body, ownKey(control.home, 'engine')),
    signed: async (statement) => isAmong(statement, control.known) || isAmong(statement, await control.read()),
  };
}
