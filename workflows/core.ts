import {
  ActivityCancellationType,
  condition,
  patched,
  scheduleActivity,
  scheduleLocalActivity,
  workflowInfo,
  type ActivityOptions,
} from '@temporalio/workflow';
import type { Frame } from '../activities/engine.js';
import type { Errands, Stepped, Steps } from '../activities/index.js';
import type { Decision, Event, Happening } from '../domain/events.js';
import { evolve } from '../domain/evolve.js';
import type { Fault } from '../domain/fault.js';
import { EMPTY_SEAL } from '../domain/journal.js';
import { jsonBytes } from '../domain/json.js';
import { limits } from '../domain/limits.js';
import type { Seal } from '../domain/protocol.js';
import { initialState, type State } from '../domain/state.js';
import { iso } from '../domain/time.js';
import { Alarm } from './alarm.js';
import { Load } from './load.js';

/** The patch under which a workflow task keeps all that it sends within Temporal's limits. */
export const BOUNDED = 'bounded-payloads';
/** What scheduling an activity takes, beside its input. */
const ERRAND_BYTES = 1024;

type Output<N extends keyof Steps> = Extract<Awaited<ReturnType<Steps[N]>>, { value: unknown }>['value'];

/** The chain was reset, and is really in this run. */
export class Reset extends Error {
  constructor(readonly run: string) {
    super('the chain was reset');
  }
}

/** A step cannot be done for now: the configuration is invalid, say, or the store is away. */
export class Trouble extends Error {
  constructor(readonly fault: Fault) {
    super(fault.message);
  }
}

/** A chain's state and journal, and its only ways to the outside. */
export class Core {
  state: State;
  sealed: Seal = EMPTY_SEAL;
  unsealed: Event[] = [];
  unsealedBytes = 0;
  /**
   * The run that the chain believes it is in. `workflowInfo().runId` changes under a reset while the history does not,
   * so only a step's recorded result may say that it has.
   */
  run = workflowInfo().originalExecutionRunId;
  readonly alarm = new Alarm();
  private readonly listeners: ((event: Event) => void)[] = [];
  private clock = { ms: 0, text: '' };
  private taskLoad = new Load();
  private readonly bulky: { input: unknown; start: (sent: unknown) => void }[] = [];

  constructor(id: string) {
    this.state = initialState(id);
  }

  get now(): string {
    if (this.clock.ms !== Date.now()) this.clock = { ms: Date.now(), text: iso(Date.now()) };
    return this.clock.text;
  }

  private get frame(): Frame {
    const { id, epoch, store } = this.state;
    return { requirement: id, run: this.run, epoch, store };
  }

  onEvent(listener: (event: Event) => void): void {
    this.listeners.push(listener);
  }

  apply(decision: Decision | Happening[]): void {
    for (const happening of decision) {
      const event = { ...happening, at: this.now };
      evolve(this.state, event);
      this.unsealed.push(event);
      for (const listener of this.listeners) listener(event);
      this.alarm.ring();
    }
  }

  /** What the workflow task in hand has to send. */
  get load(): Load {
    if (!this.taskLoad.isCurrent) this.taskLoad = new Load();
    return this.taskLoad;
  }

  /** Runs a local activity. The loop awaits each, so the state does not change meanwhile; only mail arrives. */
  async step<N extends keyof Steps>(
    name: N,
    input: Parameters<Steps[N]>[1],
    { summary, ...frame }: Partial<Frame> & { summary?: string } = {},
  ): Promise<Output<N>> {
    const load = await this.makeRoom();
    load.stepped = true;
    const result = await scheduleLocalActivity<Stepped<Output<N>>>(name, [{ ...this.frame, ...frame }, input], {
      summary,
      startToCloseTimeout: '2 minutes',
      cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    });
    const bytes = jsonBytes(result);
    // A slow step's result is recorded by a later task than the one that began it.
    if (load.isCurrent) load.steps += bytes;
    else this.load.lateStep = bytes;
    this.unsealedBytes += bytes;
    if ('run' in result) throw new Reset(result.run);
    if ('trouble' in result) throw new Trouble(result.trouble);
    if ('value' in result) return result.value;
    let text = '';
    for (const page of result.pages) text += (await this.step('readOn', { page }, frame)).join('');
    return JSON.parse(text) as Output<N>;
  }

  /**
   * Runs an empty step if this workflow task has run none. Any step reveals a reset; and on replay the SDK would fold a
   * task that wrote nothing into a slow one after it, with that one's clock.
   */
  async touch(): Promise<void> {
    if (!this.load.stepped) await this.step('look', { looks: [] });
  }

  /** Starts a regular activity, and rings when it has ended in any way. Its result is a hint at most. */
  errand<N extends keyof Errands>(
    name: N,
    input: Parameters<Errands[N]>[1],
    options: ActivityOptions,
    ended: (result: { value: unknown } | undefined) => void,
  ): void {
    const { frame } = this;
    const start = (sent: unknown): void => {
      const all = { heartbeatTimeout: limits.heartbeatTimeoutMs, ...options };
      void scheduleActivity<unknown>(name, [frame, sent], all)
        .then(
          (value) => ended({ value }),
          () => ended(undefined),
        )
        .then(() => this.alarm.ring());
    };
    const bytes = jsonBytes(input) + ERRAND_BYTES;
    if (this.load.fitsErrand(bytes) || !patched(BOUNDED)) {
      this.load.errands += bytes;
      start(input);
    } else {
      this.bulky.push({ input, start });
      this.alarm.ring();
    }
  }

  /** Starts the errands that their workflow task had no room for, with their inputs in the store. */
  async startBulky(): Promise<void> {
    while (this.bulky.length > 0) {
      const batch = this.bulky.slice(0, limits.batchActions);
      const stored = await this.step('stow', { inputs: batch.map(({ input }) => input) });
      for (const [index, { start }] of this.bulky.splice(0, batch.length).entries()) start(stored[index]);
      this.load.steps += batch.length * ERRAND_BYTES;
    }
  }

  /** Waits for the next workflow task, by when all that this one decided is in the history. */
  async endTask(): Promise<void> {
    const { historyLength } = workflowInfo();
    await condition(() => workflowInfo().historyLength !== historyLength, 1);
  }

  /**
   * Comes between a run's last seal and its end. Temporal rejects a workflow task that ends a run if anything arrived
   * meanwhile, such as the end of a dispatch; run again, it would seal its decisions anew, and fork the journal.
   */
  async commit(): Promise<void> {
    if (patched('commit-before-end')) await this.endTask();
  }

  /** All that one workflow task records travels in one message of at most 4 MiB, so a full task is let go first. */
  private async makeRoom(): Promise<Load> {
    const isFull = ({ steps, lateStep, updates }: Load): boolean =>
      steps + lateStep + updates > limits.workflowTaskBytes && (patched(BOUNDED) || steps > limits.workflowTaskBytes);
    while (isFull(this.load)) await this.endTask();
    return this.load;
  }
}
