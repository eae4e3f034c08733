import type { Json } from './json.js';

export const REDACTED = '[secret]';

/** Shorter values occur by chance in ordinary text, and blanking them would falsify results. */
const SHORTEST_SECRET_CHARS = 6;

/** Makes a function that blanks out each secret, as it is and as JSON, a URL or base64 would spell it. */
export function redactor(secrets: Iterable<string>): (text: string) => string {
  const spellings = [...secrets]
    .filter((secret) => secret.length >= SHORTEST_SECRET_CHARS)
    .flatMap((secret) => {
      const escaped = JSON.stringify(secret).slice(1, -1);
      const base64 = btoa(String.fromCharCode(...new TextEncoder().encode(secret))).replace(/=+$/, '');
      return [secret, escaped, escaped.replaceAll('/', '\\/'), encodeURIComponent(secret), base64];
    });
  const longestFirst = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  return (text) => longestFirst.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text);
}

/** Applies `change` to every string and key of a JSON value. */
export function mapText(value: Json, change: (text: string) => string): Json {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item) => mapText(item, change));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [change(key), mapText(item, change)]));
}
