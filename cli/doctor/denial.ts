import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { directTransport, verbsOver } from '../../client/client.js';
import type { Backend } from '../../client/temporal/session.js';
import { localSigner } from '../../client/signer.js';
import { policyOf, type Config } from '../../domain/config/config.js';
import { CountersignError } from '../../domain/base/fault.js';
import { newId } from '../../domain/base/ids.js';
import { roleNamed } from '../../domain/policy/policy.js';
import type { RawRequest } from '../../domain/tools/request.js';
import type { ResourceOf } from '../../domain/tools/resources.js';
import { mayBeRunBy } from '../../domain/tools/tools.js';
import { resolveResource } from '../../home/settings.js';
import { localKey } from '../../home/keys.js';
import { listPrincipals } from '../../domain/control/principals.js';
import type { Remark } from './checkup.js';

function pathOf(home: string, config: Config, files: string, name: string): string | undefined {
  try {
    return join((resolveResource(home, config, files) as ResourceOf<'files'>).root, name);
  } catch {
    // Its root needs a variable that only the workers have. The store still shows whether anything was sent.
    return undefined;
  }
}

/** A request that would do no harm even if it ran, with the file that it would leave. */
function harmless(home: string, config: Config, name: string): (RawRequest & { file?: string }) | undefined {
  const first = (type: string): string | undefined =>
    Object.keys(config.resources).find((one) => config.resources[one]?.type === type);
  const [files, http, caller] = [first('files'), first('http'), first('caller')];
  if (files) {
    return {
      tool: 'file.write',
      target: `${files}:${name}`,
      args: { content: '' },
      file: pathOf(home, config, files, name),
    };
  }
  if (caller) return { tool: 'function.call', target: `${caller}:${name}`, args: {} };
  return http ? { tool: 'http.request', target: `${http}:/${name}`, args: { method: 'HEAD' } } : undefined;
}

/** Asks for a harmless action under a cancelled task, and looks at the store and the world for any trace of it. */
export async function proveDenial(backend: Backend, as: string | undefined): Promise<Remark> {
  const control = await backend.control.read();
  const { home, config } = backend;
  const id = `doctor-${newId()}`;
  const planner = listPrincipals(control)
    .map((principal) => ({ ...principal, ...roleNamed(policyOf(config), principal.role) }))
    .find(
      ({ name, revoked, can }) => (as ?? name) === name && !revoked && can.includes('plan') && localKey(home, name),
    );
  const probe = harmless(home, config, id);
  if (!planner)
    return { message: 'not proved: no key here can plan', help: 'Run: countersign principal add lead --role lead' };
  if (!probe) return { message: 'not proved: no resource has a harmless action', help: 'Add one of type files.' };

  const client = verbsOver(directTransport({ backend, signer: localSigner(backend.control, planner.name) }));
  const { file, ...request } = { ...probe, task: `${id}/probe` };
  const task = { id: 'probe', goal: 'Be denied.', assignee: planner.name, scope: planner.scope ?? [probe.target] };
  await client.openRequirement({ id, goal: 'Prove that a denial denies.', tasks: [task] });
  try {
    await client.cancelTask({ task: request.task });
    const { ref, state } = mayBeRunBy('engine', probe.tool)
      ? await client.act(request)
      : (await client.take(request)).action;
    const sent =
      (await (await backend.ledger()).claimOf(ref, 1)) !== undefined || (file !== undefined && existsSync(file));
    if (state === 'denied' && !sent)
      return { message: `${probe.tool} under a cancelled task was denied, and nothing was sent (${ref})` };
    const message = `${ref} should have been denied, but is ${state}${sent ? ' and was sent' : ''}`;
    throw new CountersignError(
      'wrong_state',
      message,
      'Stop the agents, and check which workers serve this namespace.',
    );
  } finally {
    await client.closeRequirement({ id });
  }
}
