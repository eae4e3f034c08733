import { hashOf } from '../../domain/base/hash.js';
import type { ControlState } from '../../domain/control/state.js';
import { WorkerReport } from '../../domain/control/workers.js';
import type { Ledger } from '../../store/ledger.js';
import { configText } from '../config.js';
import { configPath } from '../location.js';

// What each worker says of itself, for `doctor`.

/** Names the configuration that holds in this home, so that two machines can compare theirs. */
export function configName(home: string, { config }: ControlState): string {
  return config ? `version ${config.version}` : `file ${hashOf(configText(configPath(home))).slice(7, 15)}`;
}

/** Reports are numbered, since a name such as `1@worker` comes back with each start of a container. */
export async function leaveReport(ledger: Ledger, worker: string, report: WorkerReport, after = 0): Promise<number> {
  let number = after + 1;
  while (!(await ledger.put(`workers/${worker}`, String(number), report))) number++;
  return number;
}

export async function lastReport(ledger: Ledger, worker: string): Promise<WorkerReport | undefined> {
  let last: unknown;
  for (let number = 1, next; (next = await ledger.get(`workers/${worker}`, String(number))); number++) last = next;
  return WorkerReport.safeParse(last).data;
}
