import type { Executor } from '../../activities/executors/executor.js';
import { executors } from '../../activities/executors/index.js';
import type { Backend } from '../../client/temporal/backend.js';
import { faultOf } from '../../domain/base/fault.js';
import { redactor } from '../../domain/base/redact.js';
import type { Config } from '../../domain/config/config.js';
import { resolveResource, secretsOf } from '../../home/settings.js';
import type { Remark } from './checkup.js';

/** The resources whose executor can try them out. One with a task queue of its own may be out of this machine's reach. */
function checkable({ resources }: Config): string[] {
  return Object.entries(resources).flatMap(([name, { type, taskQueue }]) =>
    executors[type].check && !taskQueue ? name : [],
  );
}

/** An invalid configuration has its own check. */
export function hasCheckable(backend: Backend): boolean {
  try {
    return checkable(backend.config).length > 0;
  } catch {
    return false;
  }
}

/** Tries out those resources from here, with this process's variables. */
export async function checkReceivers(home: string, config: Config): Promise<Remark> {
  const problemsOf = async (name: string): Promise<string[]> => {
    const resource = resolveResource(home, config, name);
    return (await (executors[resource.type] as Executor).check?.({ name, resource })) ?? [];
  };
  const names = checkable(config);
  const found = await Promise.all(
    names.map((name) => problemsOf(name).catch((error: unknown) => faultOf(error).message)),
  );
  if (found.flat().length === 0) return { message: `${names.join(', ')} would take every configured request` };
  const message = redactor(secretsOf(config))(found.flat().join('; '));
  return { message, help: 'Mend the receiver, or its settings.' };
}
