import { nextTry } from '../domain/decide/judgement.js';
import { limits } from '../domain/limits.js';
import { noticesFor, type Notice } from '../domain/notices.js';
import { tryLabel } from '../domain/operator-view.js';
import type { Action } from '../domain/records.js';
import type { Appointment } from './alarm.js';
import type { Core } from './core.js';
import type { Watches } from './watch.js';

const RETRY = { initialInterval: '1s', maximumInterval: '10m' } as const;

/** Tells people that something needs them. Nothing waits for a notice, so a failing one decides nothing. */
export class Notices {
  /** Bounded, or a channel that is down would use up the activities that tries need. */
  private out = 0;
  private ended: { ref: string; notice: string; delivered: boolean }[] = [];

  constructor(
    private readonly core: Core,
    private readonly watches: Watches,
  ) {}

  private unsent(): { action: Action; notice: Notice; at: number }[] {
    if (this.out >= limits.errandsAtOnce) return [];
    return [...this.core.state.actions.values()].flatMap((action) =>
      noticesFor(action)
        .filter(({ id }) => !this.watches.of(action).noticing.has(id))
        .map((notice) => ({ action, notice, at: Date.parse(notice.dueAt) })),
    );
  }

  appointments(): Appointment[] {
    return this.unsent().map(({ action, notice, at }) => ({ at, label: this.label(action, notice) }));
  }

  run(): void {
    const { core } = this;
    core.apply(this.ended.splice(0).map((notice) => ({ type: 'action.noticed', ...notice })));
    for (const { action, notice } of this.unsent()
      .filter(({ at }) => at <= Date.now())
      .slice(0, limits.errandsAtOnce - this.out)) {
      this.out += 1;
      this.watches.of(action).noticing.add(notice.id);
      const options = {
        startToCloseTimeout: '1m',
        scheduleToCloseTimeout: '1d',
        retry: RETRY,
        summary: this.label(action, notice),
      } as const;
      core.errand('notify', { action, notice }, options, (result) => {
        this.out -= 1;
        this.ended.push({ ref: action.origin.ref, notice: notice.id, delivered: result !== undefined });
      });
    }
  }

  private label(action: Action, { kind }: Notice): string {
    return `${kind} notice for ${tryLabel(action.origin, kind === 'unknown' ? action.tries.length : nextTry(action))}`;
  }
}
