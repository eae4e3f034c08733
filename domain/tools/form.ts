import type { Json, JsonObject } from '../base/json.js';

/** A form as a URL-encoded body, with brackets for nesting: `items[0][price]=5`. Null is an empty value. */
export function encodeForm(form: JsonObject): string {
  return new URLSearchParams(Object.entries(form).flatMap(([name, value]) => fieldsOf(name, value))).toString();
}

function fieldsOf(name: string, value: Json): [string, string][] {
  if (typeof value !== 'object' || value === null) return [[name, String(value ?? '')]];
  return Object.entries(value).flatMap(([key, item]) => fieldsOf(`${name}[${key}]`, item));
}

/** Whether a receiver would read each name as rules do. One with brackets of its own would nest where they see none. */
export function hasPlainNames(value: Json): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return Object.entries(value).every(([name, item]) => /^[^[\]]+$/.test(name) && hasPlainNames(item));
}
