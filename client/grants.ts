import { CountersignError } from '../domain/fault.js';
import { newId } from '../domain/ids.js';
import { parseRef } from '../domain/refs.js';
import { iso } from '../domain/time.js';
import { grantView, type GrantView } from '../domain/views.js';
import { timeOf } from './inputs.js';
import { noRequirement, send, type Session } from './session.js';
import type { Checked } from './verbs.js';

export async function listGrants({ backend }: Session, { id }: Checked<'listGrants'>): Promise<GrantView[]> {
  const requirement = (await (await backend.chains()).read(id, { tasks: [] }))?.requirement;
  if (!requirement) throw noRequirement(id);
  return requirement.grants.map((grant) => grantView(id, grant, iso(Date.now())));
}

export async function grantAfter(session: Session, requirement: string, id: string): Promise<GrantView> {
  const grant = (await listGrants(session, { id: requirement })).find((other) => other.id === id);
  if (grant) return grant;
  throw new CountersignError('not_found', `${requirement} has no grant "${id}"`, 'Its chain may have been reset.');
}

export async function giveGrant(
  session: Session,
  { id = newId(), until, ...terms }: Checked<'giveGrant'>,
): Promise<GrantView> {
  const { requirement, task } = parseRef(terms.task);
  await send(session, requirement, { type: 'grant.give', grant: { ...terms, id, task, until: timeOf(until) } });
  return grantAfter(session, requirement, id);
}

export async function revokeGrant(session: Session, { id, grant }: Checked<'revokeGrant'>): Promise<GrantView> {
  await send(session, id, { type: 'grant.revoke', grant });
  return grantAfter(session, id, grant);
}
