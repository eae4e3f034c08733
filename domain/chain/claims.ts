import { isRunByCaller } from '../tools/run-by.js';
import { lastTry } from './action.js';
import type { Action, Ending, Outcome, Ticket } from './records.js';

/** The durable right to send one try. Only its winner sends. */
export interface Claim {
  type: 'claim';
  version: 1;
  ticket: Ticket;
  at: string;
  worker: string;
  /** Set when the engine took the claim so that nobody could send the try. */
  fence?: Ending;
  /** Names what its winner has reserved in the totals of its limits. */
  reservation?: string;
  /** Lets its writer know it, after a write that got no answer. */
  id?: string;
}

/** What the winner of a claim stores when the try is over. */
export interface Result {
  type: 'outcome';
  version: 1;
  ref: string;
  try: number;
  outcome: Outcome;
  /** Set when the target refused the try because it had moved. */
  ending?: Ending;
}

/** What the store knows of one try. The ticket is left out when the chain already has that very one. */
export interface Trace {
  ref: string;
  try: number;
  request: string;
  claim: Omit<Claim, 'type' | 'version' | 'ticket' | 'id'>;
  ticket?: Ticket;
  outcome?: Outcome;
  ending?: Ending;
}

export function traceOf({ ticket, at, worker, fence, reservation }: Claim, result: Result | undefined): Trace {
  const { ref, try: number, request } = ticket.receipt.body;
  const fenced: Outcome | undefined = fence && {
    state: 'not_run',
    by: 'engine',
    verified: true,
    at,
    reason: `the engine took the claim: ${fence.reason}`,
  };
  const outcome = fenced ?? result?.outcome;
  return {
    ref,
    try: number,
    request,
    claim: { at, worker, fence, reservation },
    ticket,
    outcome,
    ending: fence ?? result?.ending,
  };
}

/** A question to the store about one action. */
export interface ReconcileRequest {
  ref: string;
  /** The first try whose outcome the chain lacks. */
  from: number;
  /** The signatures of the receipts that the chain holds. */
  known: string[];
  /** Take the claim of this released try first, if nobody has. */
  fence?: { ticket: Ticket; ending: Ending };
  /** Or claim it for its caller, which needs no activity since the engine sends nothing. */
  hand?: Ticket;
}

/** Whether a local activity can claim the try for its caller. One with a slow last look needs a dispatch. */
export function isHandedOut({ origin, route, grounds }: Ticket): boolean {
  // Release 0.1.0 recorded only the tool's name.
  const resolves = route.resolves ?? origin.tool.startsWith('file.');
  return isRunByCaller(origin) && !resolves && !route.taskQueue && !grounds.facts;
}

export function reconcileRequest(action: Action): ReconcileRequest {
  const { origin, tries, ticket, withdrawal } = action;
  return {
    ref: origin.ref,
    from: tries.find(({ outcome }) => !outcome)?.try ?? lastTry(action) + 1,
    known: tries.map(({ receipt }) => receipt.signature),
    fence: ticket && withdrawal && { ticket, ending: withdrawal },
  };
}
