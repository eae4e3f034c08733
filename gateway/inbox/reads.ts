import type { Verbs } from '../../client/client.js';
import { readActions } from '../../client/temporal/reading.js';
import type { Session } from '../../client/temporal/session.js';
import { stateOf } from '../../domain/chain/action.js';
import type { Event } from '../../domain/chain/events.js';
import type { Task } from '../../domain/chain/task-records.js';
import { parseRef } from '../../domain/base/refs.js';
import { readsAll, tasksInHand } from '../../domain/access/read-access.js';
import { isManager, movesOn, oversees } from './moves.js';
import type { ActionPage, Content, RequirementPage, TaskPage, Viewer } from './shapes.js';

const LATEST_ACTIONS = 200;

/** One call by someone who is signed in. */
export interface Visit {
  viewer: Viewer;
  /** The verbs, held to what the viewer may read. */
  verbs: Verbs;
  /** Held to nothing. */
  session: Session;
}

/** The task of a ref, then each of its ancestors. */
async function lineageAt({ backend }: Session, ref: string): Promise<Task[]> {
  const { requirement, task } = parseRef(ref);
  const tasks = (await (await backend.chains()).read(requirement, { tasks: 'all' }))?.tasks ?? [];
  const from = (id: string | undefined): Task[] =>
    tasks.filter((one) => one.id === id).flatMap((one) => [one, ...from(one.parent)]);
  return from(task);
}

export async function actionPage({ viewer, verbs, session }: Visit, ref: string): Promise<ActionPage> {
  const [action, lineage] = await Promise.all([verbs.show({ ref }), lineageAt(session, ref)]);
  return { action, goal: lineage[0]?.goal, moves: movesOn(action, viewer, lineage) };
}

export async function contentOf({ verbs }: Visit, ref: string): Promise<Content> {
  const { args, details } = await verbs.inspect({ ref });
  return { args, details };
}

export async function taskPage({ viewer, verbs, session }: Visit, ref: string): Promise<TaskPage> {
  const [task, lineage] = await Promise.all([verbs.showTask({ task: ref }), lineageAt(session, ref)]);
  return { task, mayReview: oversees(viewer, lineage) && task.assignee !== viewer.name };
}

export async function requirementPage({ viewer, verbs, session }: Visit, id: string): Promise<RequirementPage> {
  const view = await verbs.showRequirement({ id });
  const latest = await latestRefs(session, id);
  const unresolved = view.tasks.flatMap(({ actions }) => actions.map(({ ref }) => ref));
  const inHand = tasksInHand(viewer.name, view);
  const refs = [...new Set([...unresolved, ...latest.slice(0, LATEST_ACTIONS)])].filter(
    (ref) => readsAll({ ...viewer, tools: [] }) || inHand.has(parseRef(ref).task),
  );
  const actions = (refs.length > 0 ? await readActions(session, refs) : [])
    .flatMap((found) => ('fault' in found ? [] : found))
    .sort((a, b) => a.seq - b.seq)
    .map((action) => {
      const { ref, tool, target } = action.origin;
      return { ref, tool, target, state: stateOf(action) };
    });
  return { ...view, actions, more: latest.length > LATEST_ACTIONS, mayGrant: isManager(viewer) };
}

/** Newest first. Finished actions have left the chain, so the journal names them; it is read no further than needed. */
async function latestRefs({ backend }: Session, id: string): Promise<string[]> {
  const journal = (await (await backend.chains()).read(id, { journal: true }))?.journal;
  const asked = (events: Event[]): string[] =>
    events.flatMap((event) => ('origin' in event ? event.origin.ref : [])).reverse();
  const refs = asked(journal?.events ?? []);
  for await (const { entries } of (await backend.ledger()).segmentsBack(journal?.sealed.segment ?? null)) {
    if (refs.length > LATEST_ACTIONS) break;
    refs.push(...asked(entries.map(({ event }) => event)));
  }
  return refs;
}
