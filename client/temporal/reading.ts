import { CountersignError, errorOf, type Fault } from '../../domain/base/fault.js';
import type { Json } from '../../domain/base/json.js';
import { limits } from '../../domain/base/limits.js';
import { parseRef } from '../../domain/base/refs.js';
import { iso } from '../../domain/base/time.js';
import { isBackingOff, stateOf } from '../../domain/chain/action.js';
import { reconcileRequest } from '../../domain/chain/claims.js';
import { reconcile } from '../../domain/chain/decide/outcomes.js';
import { evolve } from '../../domain/chain/evolve.js';
import type { Question } from '../../domain/chain/protocol.js';
import type { Action } from '../../domain/chain/records.js';
import { isUnderWay, progressOf } from '../../domain/chain/sequence.js';
import { initialState } from '../../domain/chain/state.js';
import { sequenceRequest } from '../../domain/sequence/document.js';
import { type Step, stepsOf, undoStepsOf } from '../../domain/sequence/steps.js';
import { unbegunStep } from '../../domain/views/unbegun-step.js';
import { type ActionView, decidingTry, resultFor } from '../../domain/views/views.js';
import type { Ledger } from '../../store/ledger.js';
import { storedRequest } from '../../store/requests.js';
import type { Reading } from './chains.js';
import type { Session } from './session.js';
import { viewWithSigners } from './signers.js';
import { watch } from './watch.js';

// Reading actions: from the chain while it holds them, and from the store after that.

/** An action, or why there is none. */
export type Found = Action | { fault: Fault };

export function orThrow(found: Found | undefined): Action {
  if (!found || 'fault' in found) throw errorOf(found?.fault ?? missing('the action'));
  return found;
}

function missing(ref: string): Fault {
  return {
    code: 'not_found',
    message: `there is no action ${ref}`,
    help: `See its task with: countersign task show ${ref.split('/', 2).join('/')}`,
  };
}

/** An action as the store knows it, for when no running chain does. */
async function fromStore(ledger: Ledger, ref: string, last: Action | undefined): Promise<Action | undefined> {
  const state = initialState(parseRef(ref).requirement);
  const known = last ?? (await ledger.archived(ref));
  if (known) state.actions.set(ref, known);
  const now = iso(Date.now());
  for (const trace of await ledger.traces(ref, known ? reconcileRequest(known).from : 1)) {
    for (const happening of reconcile(state, trace, true, now))
      evolve(state, { ...happening, at: trace.outcome?.at ?? now });
  }
  return state.actions.get(ref);
}

/** Picks these actions out of a chain's answer, and fetches those that it no longer holds. */
export async function gather({ backend }: Session, refs: string[], reading: Reading | undefined): Promise<Found[]> {
  const held = new Map(reading?.actions.map((action) => [action.origin.ref, action]));
  return Promise.all(
    refs.map(async (ref) => {
      const action = held.get(ref);
      if (action && !reading?.ended) return action;
      const refused = reading?.refused.find((other) => other.ref === ref);
      return (await fromStore(await backend.ledger(), ref, action)) ?? { fault: refused?.fault ?? missing(ref) };
    }),
  );
}

/** Reads actions of one requirement. */
export async function readActions(session: Session, refs: string[]): Promise<Found[]> {
  const { requirement } = parseRef(refs[0] ?? '');
  return gather(session, refs, await (await session.backend.chains()).read(requirement, { actions: refs }));
}

/** Reads one action. What a receiver answered never changes, so the store alone serves for that, even with Temporal down. */
export async function readAction(session: Session, ref: string): Promise<Action> {
  const archived = await (await session.backend.ledger()).archived(ref);
  if (archived && stateOf(archived) === 'succeeded' && decidingTry(archived)?.outcome?.state === 'succeeded')
    return archived;
  return orThrow((await readActions(session, [ref]))[0]);
}

export interface Wait {
  deadline: number;
  until: 'person' | 'ended';
}

/** Whether the engine is about to decide something, which is worth a moment even to a caller who does not wait. */
export function isDeciding(action: Action): boolean {
  const lapsed = stateOf(action) === 'waiting' && !action.due && (action.expiresAt ?? '~') <= iso(Date.now());
  const isNext = action.due && !action.block && !isBackingOff(action, iso(Date.now()));
  return action.withdrawal !== undefined || isNext || lapsed;
}

export function isAtRest(action: Action, until: Wait['until']): boolean {
  const state = stateOf(action);
  if (isDeciding(action) || state === 'running') return false;
  if (until === 'ended' && isUnderWay(action)) return false;
  return until === 'person' || !['waiting', 'unknown', 'not_run'].includes(state);
}

/** Reading a batch is dear, so that is left until it has run or the time is nearly up. */
export function glanceAt(refs: string[], deadline: number): Question {
  return { actions: refs, unlessRunning: refs.length > 1 && Date.now() < deadline - limits.momentMs };
}

/** Follows actions of one requirement until each is `done`, asking only for those that are not. */
export function follow(
  session: Session,
  first: Found[],
  done: (action: Action) => boolean,
  deadline: number,
): Promise<Found[]> {
  let latest = first;
  const pending = (all: Found[]): string[] =>
    all.flatMap((found) => ('fault' in found || done(found) ? [] : found.origin.ref));
  const read = async (withinMs: number): Promise<Found[]> => {
    const refs = pending(latest);
    const reading = await (await session.backend.chains()).read(requirement, glanceAt(refs, deadline), withinMs);
    if (reading?.anyRunning) return latest;
    const fresh = new Map((await gather(session, refs, reading)).map((found, index) => [refs[index], found]));
    return (latest = latest.map((found) => ('fault' in found ? found : (fresh.get(found.origin.ref) ?? found))));
  };
  const { requirement } = parseRef(pending(first)[0] ?? '');
  return watch(session, requirement, {
    first,
    read,
    done: (all) => pending(all).length === 0,
    deadline,
    actions: pending(first).length,
  });
}

export async function waitFor(session: Session, first: Found[], { deadline, until }: Wait): Promise<Found[]> {
  const waited = await follow(session, first, (action) => isAtRest(action, until), deadline);
  return deadline > Date.now()
    ? waited
    : follow(session, waited, (action) => !isDeciding(action), Date.now() + limits.drainMs);
}

/** An action as users see it, with a large result fetched from the store. */
export async function present(session: Session, action: Action): Promise<ActionView> {
  const { at } = resultFor(action);
  const result = at && { result: await (await session.backend.ledger()).content.get<Json>(at) };
  return {
    ...(await viewWithSigners(session.backend, action)),
    ...result,
    ...(action.origin.outline && (await stepsIn(session, action))),
  };
}

async function stepsIn(session: Session, action: Action): Promise<Pick<ActionView, 'steps' | 'undoSteps'>> {
  const { origin, progress = [] } = action;
  const { request } = await storedRequest((await session.backend.ledger()).content, origin);
  const refs = progress.map(({ step }) => `${origin.ref}.${step}`);
  const found = refs.length > 0 ? await readActions(session, refs) : [];
  const viewOf = async (step: Step): Promise<ActionView> => {
    const own = found[refs.indexOf(`${origin.ref}.${step.name}`)];
    if (own && 'origin' in own && own.origin.step) return present(session, own);
    const { reason } = progressOf(action, step.name) ?? {};
    return { ...unbegunStep(action, step), ...(reason && { state: 'cancelled', reason }) };
  };
  const { args: document } = sequenceRequest(request.args);
  const undoing = undoStepsOf(document).filter(({ name }) => progressOf(action, name));
  return { steps: await Promise.all(stepsOf(document).map(viewOf)), undoSteps: await Promise.all(undoing.map(viewOf)) };
}

/** Throws if a cancellation or a rejection lost the race with the try. */
export function checkWithdrawn(action: Action, verb: string): Action {
  if (action.ending && (action.progress || stateOf(action) === action.ending.state)) return action;
  const { ref } = action.origin;
  if (action.withdrawal) {
    throw new CountersignError(
      'unavailable',
      `it is not yet known whether ${ref} was stopped`,
      `See: countersign show ${ref} --wait 30s`,
    );
  }
  const message = `it is too late to ${verb} ${ref}: try ${action.tries.at(-1)?.try} was already released, and it is ${stateOf(action)}`;
  throw new CountersignError('wrong_state', message, `See: countersign show ${ref} --wait 30s`);
}
