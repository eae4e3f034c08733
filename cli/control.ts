import type { Command } from 'commander';
import { Backend } from '../client/temporal/backend.js';
import { findPrincipal, standingKeys } from '../domain/control/principals.js';
import type { ControlState } from '../domain/control/state.js';
import type { ControlLog } from '../home/control/log.js';
import { localKey } from '../home/keys.js';
import { invocationOf } from './invocation.js';

export async function withControlLog<T>(
  home: string,
  use: (control: ControlLog) => Promise<T>,
  env = process.env,
): Promise<T> {
  const backend = new Backend(home, env);
  return use(backend.control).finally(() => backend.close());
}

export function readControl(home: string): Promise<ControlState> {
  return withControlLog(home, (control) => control.read());
}

/** Changes the log. Its entry names the principal of `--as` if their key is here, and otherwise the machine's user. */
export function changeControl<T>(
  command: Command,
  change: (control: ControlLog, by: string | undefined) => Promise<T>,
): Promise<T> {
  const { home, as = '' } = invocationOf(command);
  return withControlLog(home, async (control) => {
    const keys = standingKeys(findPrincipal(await control.read(), as));
    return change(control, keys.includes(localKey(home, as)?.publicKey ?? '') ? as : undefined);
  });
}
