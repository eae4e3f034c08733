import { hashOf } from '../base/hash.js';
import type { JsonObject } from '../base/json.js';
import { replacementOf } from '../chain/amendment.js';
import { digestOf } from '../policy/digest.js';
import type { ActionView } from './views.js';

/**
 * The digest with which whoever amended a request approves its replacement, if that differs from what they read in
 * nothing but their change, and is held by no other rule.
 */
export function digestAfterAmending(
  read: ActionView,
  args: JsonObject,
  { subject, holds, state }: ActionView,
): string | undefined {
  if (state !== 'waiting' || !subject || !read.subject || holds.length === 0) return undefined;
  const keys = holds.map(({ key }) => key);
  const expected = { ...read.subject, ref: replacementOf(read.ref), args: hashOf(args), details: subject.details };
  const known = keys.every((key) => read.holds.some((hold) => hold.key === key));
  return known && hashOf(expected) === hashOf(subject) ? digestOf(subject, keys) : undefined;
}
