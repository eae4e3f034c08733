import { z } from 'zod';
import { CountersignError } from '../../domain/base/fault.js';
import { newId } from '../../domain/base/ids.js';
import { Id } from '../../domain/base/names.js';
import { parseRef } from '../../domain/base/refs.js';
import { iso } from '../../domain/base/time.js';
import { GrantTerms, type Command, type Signed } from '../../domain/chain/commands.js';
import type { Answer } from '../../domain/chain/protocol.js';
import type { Grant } from '../../domain/chain/records.js';
import { grantView, GrantView } from '../../domain/views/views.js';
import { signedBy } from '../../home/signatures.js';
import { noRequirement, send, type Backend, type Session } from '../temporal/session.js';
import { findPrincipal } from '../../domain/control/principals.js';
import { task, timeOf, When } from './inputs.js';
import { asItIs, byInput } from './read-rules.js';
import { verb } from './verb.js';

async function listGrants({ backend }: Session, { id }: { id: string }): Promise<GrantView[]> {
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
async function whyVoid(backend: Backend, { by, command }: Grant): Promise<string | undefined> {
  const giver = findPrincipal(await backend.control.read(), by);
  if (!giver) return undefined;
  if (giver.revoked) return `${by} has been revoked`;
  const ended = giver.keys.filter(({ revoked }) => revoked).map(({ key }) => key);
  if (ended.length > 0 && signedBy(await (await backend.ledger()).content.get<Signed<Command>>(command), ended)) {
    return `the browser or key with which ${by} gave it is signed out`;
  }
  const { roles } = backend.config;
  return roles[giver.role]?.can.includes('approve') ? undefined : `the role of ${by} may not approve`;
}

export async function grantAfter(session: Session, requirement: string, id: string): Promise<GrantView> {
  const grant = (await listGrants(session, { id: requirement })).find((other) => other.id === id);
  if (grant) return grant;
  throw new CountersignError('not_found', `${requirement} has no grant "${id}"`, 'Its chain may have been reset.');
}

export const grantVerbs = {
  /** Answers holds ahead of time, within bounds. It never overrides a denial or a possible duplicate. */
  giveGrant: verb({
    route: 'POST /grants',
    summary: 'Give a standing grant.',
    input: { ...GrantTerms.shape, id: Id.optional(), task, until: When },
    output: GrantView,
    scope: 'oversee',
    read: byInput,
    neverByToken: 'give a grant',
    async run(session, { id = newId(), until, ...terms }) {
      const { requirement, task } = parseRef(terms.task);
      await send(session, requirement, { type: 'grant.give', grant: { ...terms, id, task, until: timeOf(until) } });
      return grantAfter(session, requirement, id);
    },
  }),

  /** Ends a grant. Tries that it has released, and that are not yet claimed, wait again. */
  revokeGrant: verb({
    route: 'POST /requirements/{id}/grants/revoke',
    summary: 'Revoke a standing grant.',
    input: { id: Id, grant: Id },
    output: GrantView,
    scope: 'oversee',
    read: asItIs,
    async run(session, { id, grant }) {
      await send(session, id, { type: 'grant.revoke', grant });
      return grantAfter(session, id, grant);
    },
  }),

  /** A requirement's grants, the ended ones too. */
  listGrants: verb({
    route: 'GET /requirements/{id}/grants',
    summary: "List a requirement's grants.",
    input: { id: Id },
    output: z.array(GrantView),
    scope: 'read',
    read: async (access, run, input) => access.grants(await run(input)),
    run: listGrants,
  }),
};
