import { stateOf, unknownTry } from './action.js';
import type { NoticeKind } from '../config/notice-channels.js';
import type { Action } from './records.js';
import { iso } from '../base/time.js';

/** A reminder goes out when this share of the wait has passed. */
const REMINDER_SHARE = 0.75;

/** The pause before a failing notice is tried again doubles from the first to the longest. */
export const NOTICE_RETRY_MS = { first: 1000, longest: 600_000 };

export interface Notice {
  kind: NoticeKind;
  /** Names the occasion within its action: it stays the same however often the notice is sent. */
  id: string;
  dueAt: string;
}

/** The notices that an action still calls for, now or later. */
export function noticesFor(action: Action): Notice[] {
  const { notices: sent, heldAt, expiresAt, updatedAt } = action;
  if (!sent) return [];
  const notices: Notice[] = [];
  const unknown = unknownTry(action);
  if (unknown) notices.push({ kind: 'unknown', id: `unknown ${unknown.try}`, dueAt: updatedAt });
  if (heldAt && expiresAt && stateOf(action) === 'waiting' && !action.block) {
    const start = Date.parse(heldAt);
    const remindAt = iso(start + Math.round((Date.parse(expiresAt) - start) * REMINDER_SHARE));
    notices.push({ kind: 'request', id: `request ${heldAt}`, dueAt: heldAt });
    notices.push({ kind: 'reminder', id: `reminder ${heldAt}`, dueAt: remindAt });
  }
  return notices.filter(({ id }) => !sent.includes(id));
}
