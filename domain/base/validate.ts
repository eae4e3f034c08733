import { closest, distance } from 'fastest-levenshtein';
import type { z } from 'zod';
import { CountersignError, type FaultCode } from './fault.js';
import { isObject } from './json.js';
import { quote } from './text.js';

/** One thing wrong with a user's value, and where in it. */
export interface Problem {
  code: FaultCode;
  path: PropertyKey[];
  message: string;
  help: string;
}

/** Help for a name that is not among `known`: the nearest one if it is close, else the list. */
export function suggest(name: string, known: readonly string[]): string {
  if (known.length === 0) return 'There are none yet.';
  const nearest =
    known.find((other) => other.toLowerCase() === name.toLowerCase()) ?? closest(name.slice(0, 200), known);
  const near = distance(name.slice(0, 200).toLowerCase(), nearest.toLowerCase()) <= Math.max(2, nearest.length / 2);
  return near ? `Did you mean "${nearest}"?` : `Known: ${known.slice(0, 20).join(', ')}.`;
}

const HELP = '\u0000';

function wording(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'unrecognized_keys': {
      const shape: unknown = issue.inst && 'shape' in issue.inst ? issue.inst.shape : undefined;
      const key = issue.keys[0] ?? '';
      return `unknown key ${quote(key)}${HELP}${suggest(key, isObject(shape) ? Object.keys(shape) : [])}`;
    }
    case 'invalid_type': {
      const expected = TYPE_NAMES[issue.expected] ?? issue.expected;
      return issue.input === undefined ? 'is missing' : `expected ${expected}, got ${quote(issue.input)}`;
    }
    case 'invalid_value':
      return oneOf(issue.input, issue.values);
    case 'invalid_union':
      return typeof issue.discriminator === 'string' && isObject(issue.input) && Array.isArray(issue.options)
        ? oneOf(issue.input[issue.discriminator], issue.options)
        : undefined;
    case 'invalid_key':
      return issue.issues[0]?.message;
    case 'too_big':
      return `is past the limit of ${issue.maximum}${UNITS[issue.origin] ?? ''}`;
    case 'too_small':
      return issue.origin in UNITS && issue.minimum === 1 ? 'must not be empty' : `must be at least ${issue.minimum}`;
    default:
      return undefined;
  }
}

const TYPE_NAMES: Record<string, string> = { record: 'object', int: 'whole number' };
const UNITS: Record<string, string> = { string: ' characters', array: ' items' };

function oneOf(input: unknown, values: readonly unknown[]): string {
  const known = values.map(String);
  const mend = (text: string): string => (known.includes(text) ? 'Remove the quotes.' : suggest(text, known));
  const help = typeof input === 'string' ? `${HELP}${mend(input)}` : '';
  return `expected ${known.length > 1 ? 'one of ' : ''}${known.join(', ')}, got ${quote(input)}${help}`;
}

/** Checks a value, and words the first thing wrong with it. A misspelt key comes first: it explains the missing one. */
export function examine<S extends z.ZodType>(schema: S, value: unknown): { value: z.output<S> } | Problem {
  const result = schema.safeParse(value, { error: wording });
  if (result.success) return { value: result.data };
  const { issues } = result.error;
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
  const [message = 'is not valid', help = 'Correct it and try again.'] = issue?.message.split(HELP) ?? [];
  const path = issue?.path ?? [];
  const where = path.map((part) => (typeof part === 'number' ? `[${part}]` : `.${String(part)}`)).join('');
  return {
    code: issue?.code === 'too_big' && issue.origin in UNITS ? 'too_large' : 'invalid_input',
    path: issue?.code === 'unrecognized_keys' ? [...path, ...issue.keys.slice(0, 1)] : path,
    message: where ? `${where.replace(/^\./, '')}: ${message}` : message,
    help,
  };
}

/** Returns the checked value, or throws a refusal that begins with `what`. */
export function validate<S extends z.ZodType>(schema: S, value: unknown, what?: string): z.output<S> {
  const result = examine(schema, value);
  if ('value' in result) return result.value;
  throw new CountersignError(result.code, what ? `${what}: ${result.message}` : result.message, result.help);
}
