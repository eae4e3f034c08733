import { defineSearchAttributeKey, type SearchAttributeUpdatePair } from '@temporalio/common';
import { setCurrentDetails, upsertMemo, upsertSearchAttributes } from '@temporalio/workflow';
import { sameJson } from '../../domain/base/json.js';
import { memoOf } from '../../domain/views/memo.js';
import { searchValues } from '../../domain/views/search-attributes.js';
import { currentDetails } from '../../domain/views/operator-view.js';
import type { State } from '../../domain/chain/state.js';

/** Keeps what a chain shows in lists and in the Web UI up to date, writing to the history only what has changed. */
export class Listing {
  private seq = -1;
  private values: Record<string, unknown> = {};
  private memo?: string;

  update(state: State): void {
    if (state.seq === this.seq || !state.requirement) return;
    this.seq = state.seq;

    const values = searchValues(state);
    const changed = Object.entries(values).filter(([name, value]) => !sameJson(this.values[name], value));
    if (changed.length > 0) upsertSearchAttributes(changed.map(([name, value]) => pairOf(name, value)));
    this.values = values;

    const { memo, version } = memoOf(state, state.requirement.goal);
    if (version !== this.memo) upsertMemo({ countersign: memo });
    this.memo = version;

    setCurrentDetails(currentDetails(state));
  }
}

function pairOf(name: string, value: string | string[]): SearchAttributeUpdatePair {
  if (typeof value === 'string') return { key: defineSearchAttributeKey(name, 'KEYWORD'), value };
  return { key: defineSearchAttributeKey(name, 'KEYWORD_LIST'), value: value.length > 0 ? value : null };
}
