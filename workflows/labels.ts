import { lookFor } from '../domain/claims.js';
import { nextTry } from '../domain/decide/judgement.js';
import { tryLabel } from '../domain/operator-view.js';
import type { Action } from '../domain/records.js';

/** Names the tries of an activity in the Web UI's timeline. */
export function labelOf([first, ...others]: Action[]): string | undefined {
  if (!first) return undefined;
  const label = tryLabel(first.origin, first.due ? nextTry(first) : lookFor(first).from);
  return others.length > 0 ? `${label} and ${others.length} more` : label;
}
