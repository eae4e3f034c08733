import { canonical } from '../base/hash.js';
import { isObject, sameJson } from '../base/json.js';
import type { Subject } from './subject.js';
import { quote } from '../base/text.js';

const CHANGES_LISTED = 5;

const LABELS: Record<string, string> = { revision: "the task's revision", details: 'the change shown to the approver' };

/** How two subjects differ, in words. Empty when they are the same. */
export function changesBetween(before: Subject, after: Subject): string[] {
  if (sameJson(before, after)) return [];
  const changes = differences(before, after, '');
  // The details follow from the rest, and a hash tells a reader nothing.
  const telling = changes.filter(({ path }) => path !== 'details');
  return (telling.length > 0 ? telling : changes)
    .slice(0, CHANGES_LISTED)
    .map(({ path, from, to }) => `${LABELS[path] ?? path} changed from ${quote(from)} to ${quote(to)}`);
}

function differences(from: unknown, to: unknown, path: string): { path: string; from: unknown; to: unknown }[] {
  if (from === to) return [];
  if (!isObject(from) || !isObject(to)) return canonical(from) === canonical(to) ? [] : [{ path, from, to }];
  const keys = new Set([...Object.keys(from), ...Object.keys(to)]);
  return [...keys].flatMap((key) => differences(from[key], to[key], path ? `${path}.${key}` : key));
}
