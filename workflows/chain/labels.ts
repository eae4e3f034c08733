import { reconcileRequest } from '../../domain/chain/claims.js';
import { nextTry } from '../../domain/chain/decide/judgement.js';
import { tryLabel } from '../../domain/views/operator-view.js';
import type { Action } from '../../domain/chain/records.js';

/** Names the tries of an activity in the Web UI's timeline. */
export function labelOf([first, ...others]: Action[]): string | undefined {
  if (!first) return undefined;
  const label = tryLabel(first.origin, first.due ? nextTry(first) : reconcileRequest(first).from);
  return others.length > 0 ? `${label} and ${others.length} more` : label;
}
