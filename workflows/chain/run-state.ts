import type { Trace } from '../../domain/chain/claims.js';
import type { Action } from '../../domain/chain/records.js';
import { Backoff } from './backoff.js';

/** What one run is doing about an action. None of it is a fact: the next run starts afresh, and looks in the store. */
export class RunState {
  /** The try that a dispatch activity of this run is out with. */
  dispatching?: number;
  /** These two serve the replay of release 0.1.0's histories. */
  passwordHash?: string;
  reported?: Trace[];
  /** Whoever holds the claim of its running try may still be at work. */
  patient = true;
  /** Its running try has no claim and no dispatch, so it is rechecked and released again. */
  unclaimed = false;
  /** Its released try is to be claimed for its caller. */
  handing = false;
  /** There is reason to look in the store now. */
  hinted = false;
  readonly look = new Backoff();
  readonly recheck = new Backoff();
  /** It is being prepared, or its facts are being read. */
  preparing = false;
  /** Where the answers about its facts are waiting. */
  facts?: { slots: string[]; askedAt: number };
  /** Where its preparation is waiting, and the locks that were let go since that began. */
  prepared?: { slot: string; freed: string[] };
  awaitsLock?: string;
  /** Tries under way may yet make room in a limit, so its next recheck waits until then. */
  notBefore = 0;
  observing?: 'out' | { slot: string };
  readonly observe = new Backoff();
  /** Its notices that have gone out, and those that had their one try and wait for more. */
  readonly noticing = new Map<string, 'out' | 'tried'>();
}

export class RunStates {
  private readonly byAction = new WeakMap<Action, RunState>();

  of(action: Action): RunState {
    const watch = this.byAction.get(action) ?? new RunState();
    this.byAction.set(action, watch);
    return watch;
  }
}
