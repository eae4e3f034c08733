import { z } from 'zod';
import { CountersignError } from '../../domain/base/fault.js';
import { Id } from '../../domain/base/names.js';
import { iso } from '../../domain/base/time.js';
import type { Pauses } from '../../domain/chain/pause.js';
import type { Capability } from '../../domain/policy/policy.js';
import { principalNamed } from '../../home/principals.js';
import type { Pause } from '../../store/ledger.js';
import type { Session } from '../temporal/session.js';
import { across, needing } from './lists.js';
import { asItIs } from './read-rules.js';
import { verb } from './verb.js';

// A pause lives in the store, where every worker's next recheck finds it; it needs no worker and no Temporal.

const MAY_PAUSE: Capability[] = ['approve', 'settle', 'retry'];

/** Who pauses. Whoever has the home could write the record anyway, so a brake does not fail for want of a name. */
async function pauser({ backend: { home }, signer }: Session): Promise<string> {
  const signatory = await signer(MAY_PAUSE).catch((error: unknown) => {
    if (error instanceof CountersignError && error.code === 'invalid_input') return undefined;
    throw error;
  });
  if (!signatory) return 'an operator';
  const { name, role, revokedAt } = principalNamed(home, signatory.name);
  const { roles } = (await import('../../home/config.js')).readConfig(home);
  if (!revokedAt && Object.hasOwn(roles, role) && roles[role]?.can.some((can) => MAY_PAUSE.includes(can))) return name;
  throw new CountersignError('forbidden', `${name} may not pause or resume`, 'A manager or an operator can.');
}

async function change(session: Session, next: (before: Pauses) => Pauses): Promise<Pauses> {
  const by = await pauser(session);
  const ledger = await session.backend.ledger();
  const { all, principals } = await ledger.changePause((before): Pause => ({
    ...next(before ?? { all: false, principals: [] }),
    type: 'pause',
    version: 1,
    by,
    at: iso(Date.now()),
  }));
  return { all, principals };
}

const Paused = z.object({ all: z.boolean(), principals: z.array(z.string()) });

export const pauseVerbs = {
  /** Holds every new try, or one principal's. Nothing is denied, and running tries go on. */
  pause: verb({
    route: 'POST /pause',
    summary: 'Hold new tries.',
    input: { principal: Id.optional() },
    output: Paused,
    scope: 'oversee',
    read: asItIs,
    async run(session, { principal }) {
      if (principal !== undefined) principalNamed(session.backend.home, principal);
      return change(session, ({ all, principals }) =>
        principal === undefined
          ? { all: true, principals }
          : { all, principals: [...new Set([...principals, principal])] },
      );
    },
  }),

  /** Lifts every pause, or one principal's, or with `general` only the pause of everyone. */
  resume: verb({
    route: 'POST /resume',
    summary: 'Let held tries run.',
    input: { principal: Id.optional(), general: z.boolean().optional() },
    output: Paused.extend({ lifted: Paused.describe('The pauses that this call lifted.') }),
    scope: 'oversee',
    read: asItIs,
    async run(session, { principal, general }) {
      const every = principal === undefined && !general;
      let lifted: Pauses = { all: false, principals: [] };
      const paused = await change(session, ({ all, principals }) => {
        lifted = {
          all: all && (every || !!general),
          principals: principals.filter((name) => every || name === principal),
        };
        return { all: all && !lifted.all, principals: principals.filter((name) => !lifted.principals.includes(name)) };
      });
      try {
        const chains = await session.backend.chains();
        await across(await chains.list(needing('blocked')), (id) => chains.hint(id, {}));
      } catch {
        // The hints only save time: each chain looks again by itself within half a minute.
      }
      return { ...paused, lifted };
    },
  }),
};
