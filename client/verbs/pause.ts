import { z } from 'zod';
import { CountersignError } from '../../domain/base/fault.js';
import { Id, Text } from '../../domain/base/names.js';
import type { Pauses } from '../../domain/chain/pause.js';
import type { ChangeOf } from '../../domain/control/entry.js';
import { MAY_PAUSE, requirePauser } from '../../domain/control/pauses.js';
import { principalNamed } from '../../domain/control/principals.js';
import type { Pause } from '../../domain/control/state.js';
import { capabilitiesOf } from '../../home/config.js';
import { type Author, machineKey } from '../../home/control/writing.js';
import type { Backend } from '../temporal/backend.js';
import type { Session } from '../temporal/session.js';
import { across, needing } from './lists.js';
import { asItIs } from './read-rules.js';
import { verb } from './verb.js';

// A pause lives in the control log, where every worker's next recheck finds it; it needs no worker and no Temporal.

/** Who pauses. Whoever has the engine's key could write the entry anyway, so a brake does not fail for want of a name. */
async function pauser({ backend, signer }: Session): Promise<Partial<Author>> {
  const signatory = await signer(MAY_PAUSE).catch((error: unknown) => {
    if (error instanceof CountersignError && error.code === 'invalid_input') return undefined;
    throw error;
  });
  if (!signatory) return { by: 'an operator' };
  const state = await backend.control.read();
  requirePauser({ ...state, can: capabilitiesOf(backend.config) }, signatory.name);
  return { by: signatory.name, key: machineKey(backend.home, state) ?? signatory.key };
}

function summaryOf(pauses: Pause[]): Pauses {
  const principals = pauses.flatMap(({ principal }) => principal ?? []);
  return { all: principals.length < pauses.length, principals };
}

/** Gives the pauses just before and just after the change. */
async function change(session: Session, wanted: ChangeOf<'pause' | 'resume'>): Promise<[Pause[], Pause[]]> {
  let before: Pause[] = [];
  const after = await session.backend.control.append(
    (state) => ((before = state.pauses), [wanted]),
    await pauser(session),
  );
  return [before, after.pauses];
}

export async function wakeBlocked(backend: Backend): Promise<void> {
  try {
    const chains = await backend.chains();
    await across(await chains.list(needing('blocked')), (id) => chains.hint(id, {}));
  } catch {
    // The hints only save time: each chain looks again by itself within half a minute.
  }
}

const Paused = z.object({ all: z.boolean(), principals: z.array(z.string()) });

export const pauseVerbs = {
  /** Holds every new try, or one principal's. Nothing is denied, and running tries go on. */
  pause: verb({
    route: 'POST /pause',
    summary: 'Hold new tries.',
    input: { principal: Id.optional(), reason: Text.optional() },
    output: Paused,
    scope: 'oversee',
    read: asItIs,
    async run(session, input) {
      if (input.principal !== undefined) principalNamed(await session.backend.control.read(), input.principal);
      return summaryOf((await change(session, { kind: 'pause', ...input }))[1]);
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
    async run(session, input) {
      const [before, after] = await change(session, { kind: 'resume', ...input });
      const lifted = before.filter(({ principal }) => !after.some((pause) => pause.principal === principal));
      await wakeBlocked(session.backend);
      return { ...summaryOf(after), lifted: summaryOf(lifted) };
    },
  }),
};
