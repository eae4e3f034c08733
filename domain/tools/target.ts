import { CountersignError } from '../base/fault.js';
import { limits } from '../base/limits.js';
import type { ResourceType, ResourceTypes } from './resources.js';
import { quote } from '../base/text.js';

export function splitTarget(target: string): { resource: string; path: string } {
  const colon = target.indexOf(':');
  return colon < 0
    ? { resource: target, path: '' }
    : { resource: target.slice(0, colon), path: target.slice(colon + 1) };
}

export function typeOf(resource: string, types: ResourceTypes): ResourceType | undefined {
  return Object.hasOwn(types, resource) ? types[resource] : undefined;
}

/** Resolves `.`, `..` and empty segments. Gives nothing for a path that climbs above its start. */
export function resolveSegments(path: string): string | undefined {
  const kept: string[] = [];
  for (const segment of path.split('/')) {
    if (segment === '..') {
      if (kept.pop() === undefined) return undefined;
    } else if (segment !== '' && segment !== '.') kept.push(segment);
  }
  return kept.join('/');
}

/** One spelling for each URL path: escapes of plain characters are undone, and the rest are upper case. */
export function respellUrlPath(path: string): string {
  return path
    .replace(/[^\x21-\x7e]+|["<>`]/g, (run) => encodeURIComponent(run))
    .replace(/%[0-9a-f]{2}/gi, (escape) => {
      const char = String.fromCharCode(parseInt(escape.slice(1), 16));
      return /[\w.~-]/.test(char) ? char : escape.toUpperCase();
    });
}

/** The full name of a ref, as git itself would complete it for a branch or a tag. */
export function fullRefName(name: string): string {
  if (name.startsWith('refs/')) return name;
  return /^(heads|tags)\//.test(name) ? `refs/${name}` : `refs/heads/${name}`;
}

type Refuse = (problem: string, help: string) => never;

function filePath(path: string, refuse: Refuse): string {
  const help = "Name a file by its path from the resource's root, with forward slashes.";
  if (path.startsWith('/') || path.includes('\\')) refuse('is not a relative path', help);
  const resolved = resolveSegments(path) ?? refuse("leaves the resource's root", help);
  return resolved === '' || path.endsWith('/') ? refuse('names a folder, not a file', help) : resolved;
}

function urlPath(path: string, refuse: Refuse): string {
  if (/[?#]/.test(path)) refuse('holds a query or a fragment', 'Pass the query in the "query" argument.');
  if (/^[a-z][a-z0-9+.-]*:\/\//i.test(path)) refuse('is an address, not a path', 'The resource fixes the host.');
  const spelt = respellUrlPath(path).replace(/[{}^|]/g, (char) => encodeURIComponent(char));
  // Servers disagree about these, so a rule could not know which path they will serve.
  if (/\\|%5C|%00|%(?![0-9A-F]{2})|(^|\/|%2F)\.\.?(%2F|;|%3B)|%2F\.\.?(\/|$)/.test(spelt)) {
    refuse(
      'has a spelling that servers read in different ways',
      'Remove the backslash, stray % or hidden dot segment.',
    );
  }
  const resolved = resolveSegments(spelt) ?? refuse("climbs above the resource's address", 'Remove the "..".');
  return `/${resolved}${resolved !== '' && spelt.endsWith('/') ? '/' : ''}`;
}

function refName(name: string, refuse: Refuse): string {
  const full = fullRefName(name);
  const malformed = /[ ~^:?*[\\]|\.\.|@\{|\/\/|\/\.|\.lock(\/|$)|[./]$|^refs\/[^/]*$/.test(full);
  // `refs/heads/refs/heads/main` and a branch called HEAD are legal, but only ever confuse a later checkout.
  const misleading = /^refs\/(heads|tags)\/(-|HEAD$|@$|refs\/|heads\/|tags\/)/.test(full) || name.startsWith('+');
  return malformed || misleading ? refuse('is not a plain ref name', 'Name a branch, such as main.') : full;
}

/** The one spelling of a target's path that can be found without looking at the resource. */
export function normalizePath(type: ResourceType, path: string, target: string): string {
  const refuse: Refuse = (problem, help) => {
    throw new CountersignError('invalid_input', `the target ${quote(target)} ${problem}`, help);
  };
  if (path.length > limits.targetChars) {
    throw new CountersignError('too_large', `a target is at most ${limits.targetChars} characters`, 'Shorten it.');
  }
  if (/[\p{Cc}\p{Zl}\p{Zp}]/u.test(path)) refuse('holds a control character', 'Remove it.');
  if (type === 'http') return urlPath(path, refuse);
  if (path === '') refuse('names nothing after the colon', 'A target is RESOURCE:PATH.');
  if (type === 'files') return filePath(path, refuse);
  return type === 'git' ? refName(path, refuse) : path;
}
