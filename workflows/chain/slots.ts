import { uuid4 } from '@temporalio/workflow';
import { sameJson } from '../../domain/base/json.js';
import { wishFor } from '../../domain/chain/pool.js';
import type { Seat, Task } from '../../domain/chain/task-records.js';
import type { Core } from './core.js';

const OPTIONS = { startToCloseTimeout: '30s', retry: { initialInterval: '500ms', maximumInterval: '30s' } } as const;

/** Keeps each task's seat in step with its pool, one request for a task at a time. */
export class PoolSeats {
  private readonly out = new Map<Task, { slot: string; asked: Seat; ended: boolean }>();
  /** Tasks whose seat is as the pool last said. A new run knows of none, so a hint at the boundary is not lost. */
  private readonly current = new Set<Task>();

  constructor(private readonly core: Core) {}

  /** A pool has admitted or dropped somebody. */
  hint(): void {
    this.current.clear();
  }

  get pending(): boolean {
    return [...this.core.state.tasks.values()].some((task) => wishFor(this.core.state, task));
  }

  async run(): Promise<void> {
    const { core } = this;
    for (const [task, { slot, asked }] of [...this.out].filter(([, { ended }]) => ended)) {
      const seat = await core.local('seated', { slot });
      this.out.delete(task);
      if (!seat || task.seat !== asked) this.current.delete(task);
      else if (!sameJson(seat, asked)) core.apply([{ type: 'task.seated', task: task.id, by: 'engine', seat }]);
    }
    for (const task of core.state.tasks.values()) {
      const { seat } = task;
      if (!seat || seat.state === 'freed' || this.out.has(task)) continue;
      const wish = wishFor(core.state, task) ?? (this.current.has(task) ? undefined : 'check');
      if (!wish) continue;
      const request = { slot: uuid4(), asked: seat, ended: false };
      this.out.set(task, request);
      this.current.add(task);
      const holder = `${core.state.id}/${task.id}`;
      const options = { ...OPTIONS, summary: `${wish} a slot of \`${seat.pool}\`` };
      core.schedule('seat', { holder, wish, seat, slot: request.slot }, options, () => (request.ended = true));
    }
  }
}
