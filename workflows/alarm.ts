import { CancellationScope, condition, sleep } from '@temporalio/workflow';

/** A time at which the chain has something to do, with the label that its timer gets. */
export interface Appointment {
  at: number;
  label: string;
}

/** The chain's one durable timer, and its doorbell. */
export class Alarm {
  private rung = false;
  private timer?: { at: number; scope: CancellationScope };

  ring(): void {
    this.rung = true;
  }

  /** Waits for the bell or the earliest appointment. A timer that is set early enough is left as it is. */
  async wait(appointments: Appointment[]): Promise<void> {
    const next = appointments.reduce<Appointment | undefined>(
      (first, other) => (!first || other.at < first.at ? other : first),
      undefined,
    );
    if (next && next.at <= Date.now()) this.rung = true;
    if (!this.rung && next && (!this.timer || next.at < this.timer.at)) this.set(next);
    await condition(() => this.rung);
    this.rung = false;
  }

  private set({ at, label }: Appointment): void {
    this.timer?.scope.cancel();
    const scope = new CancellationScope();
    this.timer = { at, scope };
    scope
      .run(() => sleep(at - Date.now(), { summary: label }))
      .then(
        () => {
          if (this.timer?.scope === scope) this.timer = undefined;
          this.ring();
        },
        () => undefined,
      );
  }
}
