import pg from 'pg';
import { CountersignError } from '../../../domain/base/fault.js';
import { checkJson, jsonBytes, type Json, type JsonObject } from '../../../domain/base/json.js';
import { limits } from '../../../domain/base/limits.js';
import { hasPlan, withUsedParameters } from '../../../domain/tools/sql-text.js';
import { distinctNames } from './values.js';

/** A statement and its values, which never meet in one text. */
export interface Bound {
  text: string;
  values: Json[];
}

export interface Rows {
  columns: string[];
  rows: Json[][];
  /** How many rows the statement touched or gave. */
  count: number;
  /** It gave more than is kept. */
  truncated: boolean;
}

/** The driver spells a list as an SQL array, so `[]` would reach a JSON column as `{}`. The server knows which is meant. */
export async function bind(client: pg.Client, sql: string, params: Json[]): Promise<Bound> {
  const { text, values } = withUsedParameters(sql, params);
  if (!values.some(Array.isArray) || !hasPlan(text)) return { text, values };
  await client.query(`PREPARE countersign_types AS ${text}`);
  const { rows } = await client.query<{ types: string[] }>(
    "SELECT parameter_types::text[] AS types FROM pg_prepared_statements WHERE name = 'countersign_types'",
  );
  await client.query('DEALLOCATE countersign_types');
  const isJsonList = (value: Json, index: number): boolean =>
    Array.isArray(value) && !rows[0]?.types[index]?.endsWith('[]');
  return { text, values: values.map((value, index) => (isJsonList(value, index) ? JSON.stringify(value) : value)) };
}

/** Runs a statement to its end, and keeps as many of its rows as a result may hold. */
export function rowsOf(client: pg.Client, { text, values }: Bound): Promise<Rows> {
  // The extended protocol takes one statement only, even when there are no values.
  const query = new pg.Query({ text, values, rowMode: 'array', queryMode: 'extended' } as pg.QueryArrayConfig);
  const { stream } = client.connection;
  const rows: Json[][] = [];
  let [seen, room, unread] = [0, limits.responseBytes, 0];
  let namesBytes: number | undefined;
  // The driver holds a row in memory until all of it has come.
  const weigh = (chunk: Buffer): void => {
    if ((unread += chunk.length) <= limits.sqlRowBytes) return;
    const message = `the statement gave a row of more than ${limits.sqlRowBytes} bytes`;
    stream.destroy(new CountersignError('too_large', message, 'Leave the large column out.'));
  };
  stream.on('data', weigh);
  query.on('row', (row: Json[], result) => {
    seen += 1;
    unread = 0;
    namesBytes ??= jsonBytes(result?.fields.map(({ name }) => name));
    if (room >= 0 && (room -= jsonBytes(row) + namesBytes) >= 0) rows.push(row);
  });
  return new Promise<Rows>((resolve, reject) => {
    query.on('error', reject).on('end', ({ fields, rowCount }) => {
      resolve({ columns: distinctNames(fields), rows, count: rowCount ?? seen, truncated: rows.length < seen });
    });
    client.query(query);
  }).finally(() => stream.off('data', weigh));
}

/** What `sql.run` answers. */
export function resultOf({ columns, rows, count, truncated }: Rows): JsonObject {
  const named = rows.map((row) => Object.fromEntries(columns.map((name, index) => [name, row[index] ?? null])));
  checkJson(named, 'the result');
  return { rowCount: count, rows: named, ...(truncated && { truncated }) };
}
