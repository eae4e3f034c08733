import { isObject, type Json } from '../base/json.js';

/** The named fields of a record, and no others. A field within a list is kept of each item. */
export function kept(record: Json, fields: string[]): Json | undefined {
  if (Array.isArray(record)) return record.map((item) => kept(item, fields) ?? {});
  if (record === null) return null;
  if (!isObject(record)) return undefined;
  const entries = Object.entries(record).flatMap(([key, value]): [string, Json][] => {
    const within = fields.flatMap((field) => (field.startsWith(`${key}.`) ? field.slice(key.length + 1) : []));
    const part = fields.includes(key) ? value : within.length > 0 ? kept(value, within) : undefined;
    return part === undefined ? [] : [[key, part]];
  });
  return Object.fromEntries(entries);
}

/** Whether a rule that reads this path of a fact can find anything there. */
export function keeps(path: string[], fields: string[]): boolean {
  return fields.some((field) => field.split('.').every((key, index) => key === (path[index] ?? key)));
}
