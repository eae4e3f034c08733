import { CountersignError, faultOf, type Fault } from '../base/fault.js';
import { hashOf } from '../base/hash.js';
import { checkJson } from '../base/json.js';
import { validate } from '../base/validate.js';
import { signed } from '../chain/commands.js';
import type { SignedBy } from '../evidence/format.js';
import { Change, EntryBody, type Entry } from './entry.js';
import { kindOf, type Context, type Holder } from './kinds.js';
import { findPrincipal, standingKeys } from './principals.js';
import { emptyState, type ControlState } from './state.js';

// Whoever can insert into the store can fill a slot, so a slot counts for what its signature proves and no more.

/** `junk` is no part of the chain. A `void` entry is, but changed nothing. */
export type Taken = { as: 'junk' } | { as: 'void'; entry: Entry; fault: Fault } | { as: 'applied'; entry: Entry };

const SignedEntry = signed(EntryBody);
const SIGNERS = { engine: "the engine's present key", gateway: "the gateway's key", principal: "a principal's key" };

const TIGHTENING: Change['kind'][] = ['principal.role', 'pause', 'browser.pause', 'config.push'];

export function holderOf(state: ControlState, key: string, by: string): Holder | undefined {
  if (key === state.engineKeys.at(-1)) return 'engine';
  if (key === state.gatewayKey) return 'gateway';
  return standingKeys(findPrincipal(state, by), 'key').includes(key) ? 'principal' : undefined;
}

type Heading = Pick<Entry['body'], 'position' | 'at' | 'by' | 'key'>;

export function contextOf(state: ControlState, heading: Heading, change: Change, signedBy: SignedBy): Context {
  const { position, key } = heading;
  const { at = heading.at, by = heading.by } = change;
  return { state, moment: { position, at }, by, key, holder: holderOf(state, key, by), signedBy };
}

export function maySign(change: Change, { holder }: Context): boolean {
  const { signers } = kindOf(change);
  return signers === 'anyone' || signers.some((signer) => signer === holder);
}

/** Applies all of an entry's changes, or throws and applies none. */
function apply(state: ControlState, body: Entry['body'], changes: Change[], signedBy: SignedBy): void {
  const draft = changes.length > 1 ? structuredClone(state) : state;
  for (const change of changes) {
    const context = contextOf(draft, body, change, signedBy);
    const kind = kindOf(change);
    if (kind.signers !== 'anyone' && !maySign(change, context)) {
      const message = `${change.kind} needs ${kind.signers.map((signer) => SIGNERS[signer]).join(' or ')}`;
      throw new CountersignError('forbidden', message, 'Run this on a machine that has it.');
    }
    kind.decide(change, context)();
    if (kind.withdraws ?? TIGHTENING.includes(change.kind)) draft.tightened = body.position;
  }
  Object.assign(state, draft);
}

function entryIn(value: unknown, signedBy: SignedBy): Entry | undefined {
  try {
    checkJson(value, 'the entry');
    const { key } = SignedEntry.parse(value).body;
    return signedBy(value as Entry, [key]) ? (value as Entry) : undefined;
  } catch {
    return undefined;
  }
}

function unreadable(position: number, problem: string, help: string): never {
  throw new CountersignError('unavailable', `entry ${position} of the control log ${problem}`, help);
}

/**
 * Moves `state` on by the value in one slot. It throws where the engine has signed something that cannot be followed:
 * to go on past that could be to miss a revocation.
 */
export function takeSlot(state: ControlState, position: number, value: unknown, signedBy: SignedBy): Taken {
  const entry = entryIn(value, signedBy);
  const taken: Taken = entry?.body.position === position ? takeEntry(state, entry, signedBy) : { as: 'junk' };
  state.position = position;
  return taken;
}

function takeEntry(state: ControlState, entry: Entry, signedBy: SignedBy): Taken {
  const { body } = entry;
  const { installation, log, position, previous } = body;
  if (state.head && (log !== state.log || installation !== state.installation)) return { as: 'junk' };
  const holder = holderOf(state, body.key, body.by);
  if (previous !== (state.head?.hash ?? null)) {
    if (holder !== 'engine') return { as: 'junk' };
    unreadable(position, 'does not follow the one before', 'An entry was altered or removed. Restore the store.');
  }
  if (holder === 'engine' && !body.changes.every((change) => Change.safeParse(change).success))
    unreadable(position, 'was written by a later release', 'Upgrade Countersign on this machine.');

  let taken: Taken = { as: 'applied', entry };
  try {
    const changes = body.changes.map((change) => validate(Change, change));
    apply(state, body, changes, signedBy);
  } catch (error) {
    if (!holder) return { as: 'junk' };
    taken = { as: 'void', entry, fault: faultOf(error) };
  }
  Object.assign(state, { installation, log, head: { position, hash: hashOf(body) } });
  return taken;
}

/**
 * The state after these entries, which must be a log's own from its first on, with none left out. Anyone can begin a
 * log: check `engineKeys` against a key that you trust, and `head` against a statement of where it ends.
 */
export function foldEntries(entries: Iterable<Entry>, signedBy: SignedBy): ControlState {
  const state = emptyState();
  for (const entry of entries) {
    const position = Number(entry.body.position);
    if (!(position > state.position) || takeSlot(state, position, entry, signedBy).as === 'junk')
      unreadable(position, 'is not genuine', 'Export it again.');
  }
  return state;
}
