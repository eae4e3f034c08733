import { setImmediate as nextTurn } from 'node:timers/promises';
import { tasksInHand } from '../../domain/access/read-access.js';
import { limits } from '../../domain/base/limits.js';
import { type Filter, passes } from '../../domain/index/filter.js';
import { inListOrder, type Position, type Row } from '../../domain/index/row.js';
import type { Snapshot } from '../../store/index/action-index.js';
import { type Search, searchActions } from '../../store/index/actions.js';

/** The rows of a snapshot that one reader may see. No filter ever meets another row, so none can tell of one. */
export class ReadableRows {
  private readonly inHand = new Map<string, Set<string>>();

  private constructor(
    private readonly snapshot: Snapshot,
    /** The rows that are newer than the tables'. */
    private readonly fresh: Row[],
    private readonly reader: Search['reader'],
  ) {}

  /** With no name, every row. */
  static async of(snapshot: Snapshot, name: string | undefined): Promise<ReadableRows> {
    const { draft } = snapshot;
    const reader = name === undefined ? undefined : { name, undecided: [...draft.replanned] };
    return new ReadableRows(snapshot, await draft.rows(), reader);
  }

  async find(ref: string): Promise<Row | undefined> {
    const stored = await searchActions(
      this.snapshot.query,
      this.snapshot.draft.ledger.cipher,
      { ref, reader: this.reader },
      1,
    );
    return this.merge(stored, this.fresh).find((row) => row.ref === ref);
  }

  /** Those that pass a filter, in order, a batch at a time. The first batch reads no more rows than `wanted`. */
  async *batches(filter: Filter, after: Position | undefined, wanted: number): AsyncIterable<Row[]> {
    for (let count = Math.min(wanted, limits.indexBatchRows); ; count = limits.indexBatchRows) {
      const stored = await searchActions(
        this.snapshot.query,
        this.snapshot.draft.ledger.cipher,
        { ...filter, after, reader: this.reader },
        count,
      );
      const last = stored[count - 1];
      const between = (row: Row): boolean =>
        (!after || inListOrder(after, row) < 0) && (!last || inListOrder(row, last) <= 0);
      yield this.merge(stored, this.fresh.filter(between)).filter((row) => passes(row, filter));
      if (!last) return;
      after = last;
      await nextTurn();
    }
  }

  private merge(stored: Row[], fresh: Row[]): Row[] {
    const standing = stored.filter(({ ref }) => !this.snapshot.draft.changed.has(ref));
    return [...standing, ...fresh].filter((row) => this.isReadable(row)).sort(inListOrder);
  }

  /** The search has already decided for the requirements that the draft has not touched. */
  private isReadable({ requirement, task, actor }: Row): boolean {
    const journal = this.snapshot.draft.journals.get(requirement);
    if (!this.reader || !journal || actor === this.reader.name) return true;
    const tasks = this.inHand.get(requirement) ?? tasksInHand(this.reader.name, journal.outline);
    this.inHand.set(requirement, tasks);
    return tasks.has(task);
  }
}
