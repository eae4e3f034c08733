import { z } from 'zod';
import { Time } from '../base/names.js';
import type { Action } from '../chain/records.js';
import type { Charge, LimitUse, Usage } from './limit.js';
import { windowText } from './text.js';
import { awaitedRoom } from './waiting.js';

export const LimitView = z.object({
  rule: z.string(),
  per: z.string().nullable(),
  used: z.number().describe('What is spent within the window, under way, or of unknown outcome.'),
  max: z.number().nullable().describe('For an expression, its value at the last action.'),
  window: z.string().nullable(),
  pending: z.number().describe('The part of `used` whose tries are under way.'),
  unknown: z.number().describe('The part of `used` whose outcome is unknown.'),
});
/** One total of a limit. */
export type LimitView = z.infer<typeof LimitView>;

export const LimitUseView = LimitView.extend({
  rule: z.string().optional(),
  grant: z.string().optional(),
  amount: z.number().describe('What the action adds to `used`.'),
  over: z.boolean().describe('That takes the total past `max`.'),
  roomAt: Time.nullable().describe('When the window will have made room for it.'),
});
/** A limit's or a grant's total, as an action's last recheck read it. */
export type LimitUseView = z.infer<typeof LimitUseView>;

export function limitView(total: Usage & Pick<Charge, 'per' | 'max' | 'windowMs'> & { rule: string }): LimitView {
  const { rule, per = null, used, max, windowMs, pending = 0, unknown = 0 } = total;
  return {
    ...{ rule, per, used: Number(used), max: max === undefined ? null : Number(max) },
    ...{ window: windowMs ? windowText(windowMs) : null, pending: Number(pending), unknown: Number(unknown) },
  };
}

export function limitUseView(use: LimitUse): LimitUseView {
  const { rule, grant, amount, over, roomAt = null } = use;
  return { ...limitView({ ...use, rule: '' }), rule, grant, amount: Number(amount), over, roomAt };
}

/** When all of these totals will have room, if their windows alone see to that. */
function roomIn(uses: LimitUse[]): string | undefined {
  const times = uses.flatMap(({ roomAt }) => roomAt ?? []).sort();
  return times.length === uses.length ? times.at(-1) : undefined;
}

/** What becomes of an action that a limit holds, if nobody approves it. */
export function withoutApproval(action: Action): string | undefined {
  const { limits: uses = [], holds, expiresAt = '' } = action;
  if (!uses.some(({ over, rule }) => over && holds.some((hold) => hold.rule === rule))) return undefined;
  const awaited = awaitedRoom(action).find(([use]) => use?.rule);
  if (!awaited) return 'room alone will not release it';
  const at = roomIn(awaited);
  if (at && at < expiresAt) return `otherwise it goes on by itself when there is room, from ${at}`;
  if (awaited.some(({ pending, unknown }) => pending ?? unknown))
    return 'otherwise it goes on by itself only if enough is given back before it expires';
  return 'it will not go on by itself: there is no room before it expires';
}

/** When the request of a denied action would fit again, if only limits denied it. */
export function roomAfterDenial({ limits: uses = [], findings }: Action): string | undefined {
  const denying = findings.filter((finding) => finding.class === 'deny');
  const full = denying.map(({ rule }) => uses.filter((use) => use.over && use.rule === rule));
  return full.every((some) => some.length > 0) ? roomIn(full.flat()) : undefined;
}
