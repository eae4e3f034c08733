import { refsIn } from '../../domain/chain/admission.js';
import { Command, type Intent, type Signed } from '../../domain/chain/commands.js';
import { CountersignError, errorOf, faultOf } from '../../domain/base/fault.js';
import { limits } from '../../domain/base/limits.js';
import { signalCommands, type Question } from '../../domain/chain/protocol.js';
import { parseRef } from '../../domain/base/refs.js';
import { validate } from '../../domain/base/validate.js';
import type { ActionView, Delivered } from '../../domain/views/views.js';
import { perChain, presentOrRefusal } from './actions.js';
import type { Reading } from '../temporal/chains.js';
import { grantAfter } from './grants.js';
import { checkWithdrawn, gather, glanceAt, orThrow, waitFor, type Found, type Wait } from '../temporal/reading.js';
import { endedFault, sendSigned, signIn, type Session } from '../temporal/session.js';
import type { Checked, Output, Refusal } from './verbs.js';
import { deadlineOf, watch, watchVerdict } from '../temporal/watch.js';

// The decisions that travel as signals, and so are accepted while every worker is down.

type Decided = ActionView | Delivered | Refusal;
type Waiting = { wait?: string; until?: Wait['until'] };

/** Delivers a signed signal, waits at least a few seconds for its verdict, and then for its actions. */
async function deliver(
  session: Session,
  command: Signed<Command>,
  { wait = '0', until = 'person' }: Waiting,
): Promise<Decided[]> {
  const { id, type, requirement } = command.body;
  const refs = refsIn(command.body);
  const deadline = deadlineOf(wait);
  const chains = await session.backend.chains();
  if (!(await chains.signal(requirement, type, command))) throw await endedFault(session, requirement);

  const patienceMs = (): number => Math.max(deadline - Date.now(), limits.signalVerdictMs);
  const ask = (question: Question): Promise<Reading | undefined> =>
    watchVerdict(session, requirement, { command: id, ...question }, patienceMs());
  let reading = await ask(glanceAt(refs, deadline));
  if (reading?.anyRunning && reading.verdict && !reading.verdict.fault) {
    const read = (withinMs: number) => chains.read(requirement, { command: id, ...glanceAt(refs, deadline) }, withinMs);
    const done = (glance: Reading | undefined): boolean => !glance?.anyRunning;
    reading = await watch(session, requirement, { first: reading, read, done, deadline, actions: refs.length });
    if (!reading?.verdict || reading.anyRunning) reading = await ask({ actions: refs });
  }
  const { verdict, trouble } = reading ?? {};
  if (!verdict) {
    const why = trouble ? `once this is mended: ${trouble.message}` : 'when a worker is running';
    return refs.map((ref) => ({
      kind: 'delivered',
      ref,
      command: id,
      applied: false,
      next: `it is applied ${why}; see: countersign show ${ref}`,
    }));
  }
  if (verdict.fault) throw errorOf(verdict.fault);

  const faults = new Map(verdict.items?.map(({ item, fault }) => [item, fault]));
  const applied = (await gather(session, refs, reading)).map((found, item): Found => {
    const fault = faults.get(item);
    return fault ? { fault } : found;
  });
  const waited = await waitFor(session, applied, { deadline, until });
  if (type === 'reject') checkWithdrawn(orThrow(waited[0]), 'reject');
  return Promise.all(refs.map((ref, item) => presentOrRefusal(session, { ref, found: waited[item] as Found })));
}

async function decideOne(
  session: Session,
  ref: string,
  intent: Intent,
  waiting: Waiting = {},
): Promise<ActionView | Delivered> {
  const [answer] = (await deliver(session, await signIn(session, parseRef(ref).requirement, intent), waiting)) as [
    Decided,
  ];
  if (answer.kind === 'refusal') throw errorOf(answer.error);
  return answer;
}

export function approve(
  session: Session,
  { ref, digest, ...waiting }: Checked<'approve'>,
): Promise<ActionView | Delivered> {
  return decideOne(session, ref, { type: 'approve', approvals: [{ ref, digest }] }, waiting);
}

export function approveAll(session: Session, { approvals, ...waiting }: Checked<'approveAll'>): Promise<Decided[]> {
  return perChain(approvals, async (batch, requirement) => {
    const command = await signIn(session, requirement, { type: 'approve', approvals: batch });
    return deliver(session, command, waiting).catch((error: unknown) =>
      batch.map(({ ref }): Decided => ({ kind: 'refusal', ref, error: faultOf(error) })),
    );
  });
}

export function reject(session: Session, input: Checked<'reject'>): Promise<ActionView | Delivered> {
  return decideOne(session, input.ref, { type: 'reject', ...input });
}

export function settle(session: Session, input: Checked<'settle'>): Promise<ActionView | Delivered> {
  return decideOne(session, input.ref, { type: 'settle', ...input });
}

export function retry(
  session: Session,
  { ref, try: number, ...waiting }: Checked<'retry'>,
): Promise<ActionView | Delivered> {
  return decideOne(session, ref, { type: 'retry', ref, try: number }, waiting);
}

export async function submit(session: Session, { command, ...waiting }: Checked<'submit'>): Promise<Output<'submit'>> {
  const body = validate(Command, command.body, 'the command');
  // What is passed on is what was signed, not our reading of it.
  const signed = command as unknown as Signed<Command>;
  if (signalCommands.some((name) => name === body.type)) return deliver(session, signed, waiting);
  if (body.type !== 'grant.give' && body.type !== 'grant.revoke') {
    throw new CountersignError('invalid_input', `a ${body.type} command is not passed on`, 'Use its own verb.');
  }
  if (!(await sendSigned(session, signed))) throw await endedFault(session, body.requirement);
  return grantAfter(session, body.requirement, body.type === 'grant.give' ? body.grant.id : body.grant);
}
