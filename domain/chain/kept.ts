import { limits } from '../base/limits.js';
import { later } from '../base/time.js';
import { awaitsLateOutcome } from './action.js';
import { owesNotice } from './notices.js';
import type { Action } from './records.js';

/** Whether its chain still holds a finished action, since its outcome may yet change. */
export function isKept(action: Action, now: string): boolean {
  if (owesNotice(action)) return true;
  const doubted = action.route?.quiet && action.tries.some(({ outcome }) => !outcome || outcome.state === 'unknown');
  return doubted ? now < later(action.updatedAt, limits.settledWatchMs) : awaitsLateOutcome(action, now);
}
