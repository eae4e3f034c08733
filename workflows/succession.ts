import {
  allHandlersFinished,
  ApplicationFailure,
  condition,
  makeContinueAsNewFunc,
  sleep,
  workflowInfo,
} from '@temporalio/workflow';
import { awaitsLateOutcome, isUnresolved } from '../domain/action.js';
import type { Signed } from '../domain/commands.js';
import { isObject } from '../domain/json.js';
import { limits } from '../domain/limits.js';
import type { ChainInput, Checkpoint, Seal } from '../domain/protocol.js';
import { flattenState, isOpen, restoreState } from '../domain/state.js';
import { Backoff } from './backoff.js';
import { Trouble, type Core } from './core.js';
import type { Letter, Mailbox } from './mailbox.js';

// How a chain outlives its history: the journal is sealed into the store, and each run hands its state to the next.

interface Inheritance {
  state: Record<string, unknown>;
  sealed: Seal;
  letters: Letter[];
  reapplied: number;
  cancelled: boolean;
}

export async function seal(core: Core): Promise<void> {
  const { state, now } = core;
  const finished = [...state.actions.values()].filter((action) => !isUnresolved(state, action));
  const events = core.unsealed;
  // One that is still watched for a late outcome stays, and is archived again whenever it changes.
  const since = events[0]?.at ?? now;
  const leaving = finished.filter((action) => !awaitsLateOutcome(action, now));
  const archived = [
    ...new Set([...leaving, ...finished.filter(({ updatedAt }) => updatedAt >= since || !isOpen(state))]),
  ];
  core.sealed = await core.step('seal', { sealed: core.sealed, events, finished: archived });
  core.unsealed = [];
  core.unsealedBytes = 0;
  for (const { origin } of leaving) state.actions.delete(origin.ref);
}

export class Succession {
  private start = { bytes: 0, events: 0 };

  constructor(
    private readonly core: Core,
    private readonly mailbox: Mailbox,
  ) {}

  /** A large state can fill a new history by itself, so the run must also have grown since it was loaded. */
  get due(): boolean {
    const { continueAsNewSuggested, historySize, historyLength } = workflowInfo();
    const grown =
      historySize - this.start.bytes > limits.historyGrowthBytes ||
      historyLength - this.start.events > limits.historyGrowthEvents;
    return continueAsNewSuggested && grown;
  }

  /** Running tries need not end first: the next run finds their claims and outcomes in the store. */
  async handOver(): Promise<never> {
    const { core, mailbox } = this;
    mailbox.close();
    try {
      await seal(core);
      let resume: Signed<Checkpoint>;
      let received: number;
      do {
        await condition(allHandlersFinished);
        received = mailbox.received;
        const inheritance: Inheritance = {
          state: flattenState(core.state),
          sealed: core.sealed,
          cancelled: mailbox.cancelled,
          reapplied: mailbox.reapplied,
          letters: mailbox.letters,
        };
        resume = await core.step('checkpoint', { text: JSON.stringify(inheritance) });
      } while (received !== mailbox.received);
      await condition(allHandlersFinished);
      return await makeContinueAsNewFunc<(input: ChainInput) => Promise<void>>({})({ resume });
    } catch (error) {
      mailbox.closed = false;
      throw error;
    }
  }

  async inherit(pointer: Signed<Checkpoint>): Promise<void> {
    const { core, mailbox } = this;
    const frame = { store: isObject(pointer.body) ? String(pointer.body.store) : undefined };
    if (!(await this.insist(() => core.step('verifyCheckpoint', pointer, frame)))) {
      throw ApplicationFailure.nonRetryable('the engine did not sign this checkpoint', 'forbidden');
    }
    let text = '';
    for (const page of pointer.body.pages)
      text += (await this.insist(() => core.step('readPage', { page }, frame))).join('');
    const { state, sealed, letters, reapplied, cancelled } = JSON.parse(text) as Inheritance;
    mailbox.cancelled ||= cancelled;
    mailbox.reapplied = reapplied;
    Object.assign(core, { state: restoreState(state), sealed, unsealedBytes: 0 });
    mailbox.letters.unshift(...letters);
    // Starting from any other run's checkpoint rewinds the chain, which the next step then treats as a reset.
    if (pointer.body.run !== workflowInfo().continuedFromExecutionRunId) core.run = pointer.body.run;
    this.start = { bytes: workflowInfo().historySize + text.length, events: workflowInfo().historyLength };
  }

  private async insist<T>(step: () => Promise<T>): Promise<T> {
    for (const backoff = new Backoff(); ; await sleep(backoff.at - Date.now())) {
      try {
        return await step();
      } catch (error) {
        if (!(error instanceof Trouble)) throw error;
        this.mailbox.turnAway(error.fault);
        backoff.putOff(limits.blockedBackoffMaxMs);
      }
    }
  }
}
