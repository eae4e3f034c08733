import { canonical } from '../base/hash.js';
import type { Reading } from './fact.js';

/** A reading in one line, without its name. */
export function readingText({ source, args, at, value, missing }: Reading): string {
  if (missing !== undefined) return `not read: ${missing}`;
  const seen = value === null ? 'no such record' : canonical(value);
  return `${seen}, read from ${source}${args ? ` ${canonical(args)}` : ''} at ${at}`;
}
