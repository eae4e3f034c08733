import { parseExactJson } from '../base/exact-json.js';
import { CountersignError, messageOf } from '../base/fault.js';
import { hashOf } from '../base/hash.js';
import type { Json, JsonObject } from '../base/json.js';
import { quote } from '../base/text.js';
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

/** A value as a person typed it, in the type of the one that it replaces. */
export function typedLike(was: Json | undefined, text: string, path: string): Json {
  if (typeof was === 'string') return text;
  if (typeof was === 'number' && !/^-?\d+(\.\d+)?$/.test(text.trim())) {
    throw new CountersignError(
      'invalid_input',
      `${path} is a number, and ${quote(text)} is not`,
      'Write it as 1250.5.',
    );
  }
  try {
    return parseExactJson(text);
  } catch (error) {
    throw new CountersignError(
      'invalid_input',
      `the new ${path} is not valid: ${messageOf(error)}`,
      'Write it as JSON.',
    );
  }
}
