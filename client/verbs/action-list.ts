import { z } from 'zod';
import { durationMs } from '../../domain/base/duration.js';
import { matchesGlob } from '../../domain/base/glob.js';
import { limits } from '../../domain/base/limits.js';
import { Id } from '../../domain/base/names.js';
import { iso } from '../../domain/base/time.js';
import { ActionState, type Action } from '../../domain/chain/records.js';
import { Glob } from '../../domain/policy/policy.js';
import { ActionView, actionView } from '../../domain/views/views.js';
import { readActions } from '../temporal/reading.js';
import { noRequirement, type Session } from '../temporal/session.js';
import { ListReader } from '../temporal/silent.js';
import { limit, When } from './inputs.js';
import { listRequirements } from './lists.js';
import { verb, type Given } from './verb.js';
import pLimit from 'p-limit';

const filters = {
  requirement: Id.optional(),
  actor: Id.optional(),
  state: ActionState.optional(),
  tool: Glob.optional(),
  since: When.optional().describe('Requested since this long ago (2h), or since a time with its zone.'),
  until: When.optional().describe('Requested before this long ago, or before a time with its zone.'),
  limit,
};

const Listed = ActionView.pick({
  ...({ ref: true, state: true, try: true, actor: true, tool: true, target: true, preview: true } as const),
  ...({ approvedBy: true, reason: true, requestedAt: true, updatedAt: true } as const),
});
type Listed = z.output<typeof Listed>;

/** A duration counts back from now. */
function instantOf(when: string): string {
  const ms = durationMs(when);
  return iso(ms === undefined ? Date.parse(when) : Date.now() - ms);
}

function listed(action: Action): Listed {
  const {
    ref,
    state,
    try: last,
    actor,
    tool,
    target,
    preview,
    approvedBy,
    reason,
    requestedAt,
    updatedAt,
  } = actionView(action);
  return { ref, state, try: last, actor, tool, target, preview, approvedBy, reason, requestedAt, updatedAt };
}

/** Every action of a requirement: the finished ones from the store, and the rest from its chain. */
async function actionsOf(session: Session, id: string, reader?: ListReader): Promise<Listed[]> {
  const [ledger, chains] = await Promise.all([session.backend.ledger(), session.backend.chains()]);
  const status = await chains.statusOf(id);
  // The chain is asked first, so that an action that leaves it meanwhile is in the store by the time that is read.
  const reading =
    status === 'COMPLETED' ? undefined : await (reader ?? chains).read(id, { actions: 'unresolved', journal: true });
  const found = new Map<string, Listed>();
  for await (const { action } of ledger.list<{ action: Action }>(`actions/${id}`)) {
    const { ref } = action.origin;
    if ((found.get(ref)?.updatedAt ?? '') <= action.updatedAt) found.set(ref, listed(action));
  }
  if (reader?.isSilent(id)) return [...found.values()];
  if (status === undefined && found.size === 0 && !(await ledger.hasEpoch(id, 1))) throw noRequirement(id);

  const recent = new Set(reading?.journal?.events.flatMap((event) => ('ref' in event ? event.ref : [])));
  for (const { origin } of reading?.actions ?? []) recent.add(origin.ref);
  if (status !== 'RUNNING' && status !== 'COMPLETED') {
    for await (const { ticket } of ledger.claims(id)) if (!found.has(ticket.origin.ref)) recent.add(ticket.origin.ref);
  }
  for (const action of recent.size > 0 ? await readActions(session, [...recent]) : []) {
    if (!('fault' in action)) found.set(action.origin.ref, listed(action));
  }
  return [...found.values()];
}

async function listActions(session: Session, filter: Given<typeof filters>): Promise<Listed[]> {
  const { requirement, actor, state, tool, limit } = filter;
  const [since, until] = [filter.since, filter.until].map((when) => when && instantOf(when));
  const matches = (action: Listed): boolean =>
    (!actor || action.actor === actor) &&
    (!state || action.state === state) &&
    (!tool || matchesGlob(tool, action.tool)) &&
    (!since || action.requestedAt >= since) &&
    (!until || action.requestedAt < until);
  const ids = requirement ? [requirement] : (await listRequirements(session, {})).map(({ id }) => id);
  const reader = requirement ? undefined : new ListReader(await session.backend.chains());
  const inTurn = pLimit(limits.updatesInFlight);
  const parts = await Promise.all(
    ids.map((id) => inTurn(async () => (await actionsOf(session, id, reader)).filter(matches))),
  );
  const rows = parts
    .flat()
    .sort((a, b) => b.requestedAt.localeCompare(a.requestedAt) || a.ref.localeCompare(b.ref))
    .slice(0, limit);
  return reader?.finish(rows) ?? rows;
}

export const actionListVerbs = {
  /** Newest first, across the requirements that Temporal lists, or of one that it may have deleted. */
  listActions: verb({
    route: 'GET /actions',
    summary: 'List actions across requirements.',
    input: filters,
    output: z.array(Listed),
    scope: 'read',
    read: async (access, run, { limit, ...filter }) =>
      access.keep(await run(filter), (action) => access.reads(action), limit),
    run: listActions,
  }),
};
