import type { Command, Signed } from '../../domain/chain/commands.js';
import { CountersignError } from '../../domain/base/fault.js';
import { newId } from '../../domain/base/ids.js';
import type { Answer } from '../../domain/chain/protocol.js';
import type { Grant } from '../../domain/chain/records.js';
import { parseRef } from '../../domain/base/refs.js';
import { iso } from '../../domain/base/time.js';
import { grantView, type GrantView } from '../../domain/views/views.js';
import { findPrincipal } from '../../home/principals.js';
import { signedBy } from '../../home/signatures.js';
import { timeOf } from './inputs.js';
import { noRequirement, send, type Backend, type Session } from '../temporal/session.js';
import type { Checked } from './verbs.js';

export async function listGrants({ backend }: Session, { id }: Checked<'listGrants'>): Promise<GrantView[]> {
  const requirement = (await (await backend.chains()).read(id, { tasks: [] }))?.requirement;
  if (!requirement) throw noRequirement(id);
  return grantViews(backend, requirement);
}

export function grantViews(backend: Backend, requirement: NonNullable<Answer['requirement']>): Promise<GrantView[]> {
  const now = iso(Date.now());
  return Promise.all(
    requirement.grants.map(async (grant) => {
      const view = grantView(requirement, grant, now);
      return view.state === 'standing' ? grantView(requirement, grant, now, await whyVoid(backend, grant)) : view;
    }),
  );
}

/** A recheck counts a grant only while the key that signed it stands, and its giver may approve. */
async function whyVoid({ home, ledger }: Backend, { by, command }: Grant): Promise<string | undefined> {
  const giver = findPrincipal(home, by);
  if (!giver) return undefined;
  if (giver.revokedAt) return `${by} has been revoked`;
  const ended = giver.keys.filter(({ revokedAt }) => revokedAt).map(({ key }) => key);
  if (ended.length > 0 && signedBy(await (await ledger()).content.get<Signed<Command>>(command), ended)) {
    return `the browser or key with which ${by} gave it is signed out`;
  }
  const { roles } = (await import('../../home/config.js')).readConfig(home);
  return roles[giver.role]?.can.includes('approve') ? undefined : `the role of ${by} may not approve`;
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
