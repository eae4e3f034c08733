import { condition } from '@temporalio/workflow';
import { stateOf } from '../domain/action.js';
import type { Admission } from '../domain/admission.js';
import { answer, emptyAnswer, questionAbout, refsAsked } from '../domain/answer.js';
import { limits } from '../domain/limits.js';
import type { Answer } from '../domain/protocol.js';
import type { Appointment } from './alarm.js';
import type { Core } from './core.js';

/** Answers applied commands, once their actions have run if the sender has time for that. */
export class Replies {
  /** The answers that go into the store, since their commands came as signals. */
  private owed: { payload: unknown; admission: Admission; at: number }[] = [];
  private readonly lingering = new Set<() => boolean>();

  constructor(private readonly core: Core) {}

  /** Whether an update is about to be answered. */
  get imminent(): boolean {
    return [...this.lingering].some((over) => over());
  }

  get pending(): boolean {
    return this.owed.length > 0;
  }

  /** The answer to an update. The journal is sealed within moments, which bounds the wait with no timer of its own. */
  async give(admission: Admission, waitMs: number, mustGo: () => boolean): Promise<Answer> {
    if (waitMs > limits.sealAfterMs + limits.drainMs) {
      const over = (): boolean => mustGo() || this.core.unsealed.length === 0 || !this.isAtWork(admission);
      this.lingering.add(over);
      await condition(over);
      this.lingering.delete(over);
    }
    return this.answerTo(admission);
  }

  owe(payload: unknown, admission: Admission, waitMs: number): void {
    this.owed.push({ payload, admission, at: Date.now() + Math.min(waitMs, limits.answerMs) });
  }

  appointments(): Appointment[] {
    return this.owed.map(({ at }) => ({ at, label: 'answer a queued command' }));
  }

  async run({ all = false } = {}): Promise<void> {
    const due = this.owed.filter(({ admission, at }) => all || at <= Date.now() || !this.isAtWork(admission));
    if (due.length === 0) return;
    // A task that fails is run again, and may decide otherwise.
    await this.core.endTask();
    const replies = due.map(({ payload, admission }) => ({ payload, answer: this.answerTo(admission) }));
    await this.core.step('reply', { replies });
    this.owed = this.owed.filter((one) => !due.includes(one));
  }

  /** A try that is claimed and not over is slow, or its caller's to run. */
  private isAtWork(admission: Admission): boolean {
    const { state } = this.core;
    return (
      'command' in admission &&
      refsAsked(state, questionAbout(admission.command)).some((ref) => {
        const action = state.actions.get(ref);
        return action !== undefined && stateOf(action) === 'running' && !action.tries.at(-1)?.dispatch;
      })
    );
  }

  private answerTo(admission: Admission): Answer {
    if ('rejected' in admission) return { ...emptyAnswer(), verdict: { fault: admission.rejected.fault } };
    return answer(this.core.state, questionAbout(admission.command), limits.stepBytes);
  }
}
