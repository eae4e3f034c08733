import type pg from 'pg';
import { CountersignError } from '../../../domain/base/fault.js';
import { canonical, hashOf } from '../../../domain/base/hash.js';
import type { Json } from '../../../domain/base/json.js';
import { limits } from '../../../domain/base/limits.js';
import { stateCodeOf } from './connection.js';
import { bind, rowsOf, type Bound, type Rows } from './rows.js';

/** What is approved of a preview. */
export type Seen = { rows: number; hash: string };

/** A total, a union or an outer join cannot be locked, nor can a table that the role may not update. */
const CANNOT_LOCK = ['0A000', '42501', '42809'];

export async function bindPreview(client: pg.Client, preview: string, params: Json[]): Promise<Bound> {
  const { text, values } = await bind(client, preview, params);
  const query = text.replace(/\sFOR\s+UPDATE$/i, '');
  return { text: `SELECT * FROM (${query}) AS preview LIMIT ${limits.previewRows + 1}`, values };
}

export const underLock = ({ text, values }: Bound): Bound => ({ text: `${text} FOR UPDATE`, values });

export const isWhole = ({ count, truncated }: Rows): boolean => !truncated && count <= limits.previewRows;

export function checkWhole(rows: Rows, target: string): void {
  if (isWhole(rows)) return;
  const message = `the preview of ${target} gives more than ${limits.previewRows} rows or ${limits.responseBytes} bytes`;
  throw new CountersignError('too_large', message, 'Change fewer rows at a time, or preview their count.');
}

/** The order of rows is no part of it: without ORDER BY, the server may give any. */
export function seenIn({ columns, rows, count }: Rows): Seen {
  return { rows: count, hash: hashOf([columns, rows.map(canonical).sort()]) };
}

/** Asks without taking a lock. A no ends the transaction. */
export async function canLock(client: pg.Client, preview: Bound): Promise<boolean> {
  try {
    const { text, values } = underLock(preview);
    await rowsOf(client, { text: `EXPLAIN ${text}`, values });
    return true;
  } catch (error) {
    if (CANNOT_LOCK.includes(stateCodeOf(error) ?? '')) return false;
    throw error;
  }
}
