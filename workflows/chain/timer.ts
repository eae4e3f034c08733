import { CancellationScope, condition, sleep } from '@temporalio/workflow';

/** A time at which the chain has something to do, with the label that its timer gets. */
export interface Deadline {
  at: number;
  label: string;
}

/** The chain's one durable timer, which an event can cut short. */
export class Timer {
  private woken = false;
  private running?: { at: number; scope: CancellationScope };

  wake(): void {
    this.woken = true;
  }

  /** Waits for a wake-up or the earliest deadline. A timer that is set early enough is left as it is. */
  async wait(deadlines: Deadline[]): Promise<void> {
    const next = deadlines.reduce<Deadline | undefined>(
      (first, other) => (!first || other.at < first.at ? other : first),
      undefined,
    );
    if (next && next.at <= Date.now()) this.woken = true;
    if (!this.woken && next && (!this.running || next.at < this.running.at)) this.set(next);
    await condition(() => this.woken);
    this.woken = false;
  }

  private set({ at, label }: Deadline): void {
    this.running?.scope.cancel();
    const scope = new CancellationScope();
    this.running = { at, scope };
    scope
      .run(() => sleep(at - Date.now(), { summary: label }))
      .then(
        () => {
          if (this.running?.scope === scope) this.running = undefined;
          this.wake();
        },
        () => undefined,
      );
  }
}
