import picomatch from 'picomatch/posix.js';
import type { ResourceType, ResourceTypes } from './resources.js';
import { fullRefName, resolveSegments, respellUrlPath, splitTarget, typeOf } from './target.js';

const COMPILED_PATTERNS = 2000;
const compiled = new Map<string, (text: string) => boolean>();

/** Matches a glob of `*`, `**`, `?`, `[…]` and `{a,b}`. Everything else stands for itself, and dotfiles match. */
export function matchesGlob(glob: string, text: string, anyCase = false): boolean {
  if (glob === '**' || glob === text) return true;
  if (glob === '') return false;
  const key = `${anyCase}${glob}`;
  let matcher = compiled.get(key);
  if (!matcher) {
    if (compiled.size >= COMPILED_PATTERNS) compiled.clear();
    const options = { dot: true, nonegate: true, noextglob: true, keepQuotes: true, nocase: anyCase };
    matcher = picomatch(glob.replace(/(?<!\\)[()|+]/g, '\\$&'), options);
    compiled.set(key, matcher);
  }
  return matcher(text);
}

/** Spells a pattern's path as targets of that type are spelt. */
export function normalizeGlob(type: ResourceType | undefined, glob: string): string {
  switch (type) {
    case 'files':
      return resolveSegments(glob.endsWith('/') ? `${glob}**` : glob) ?? glob;
    case 'http':
      return resolveSegments(respellUrlPath(glob)) ?? glob;
    case 'git':
      return glob.startsWith('**') ? glob : fullRefName(glob);
    default:
      return glob;
  }
}

/** With `strict`, for rules that hold or deny, URL paths also match in the spellings that many servers treat alike. */
export function matchesTarget(pattern: string, target: string, types: ResourceTypes, strict = false): boolean {
  const wanted = splitTarget(pattern);
  const { resource, path } = splitTarget(target);
  if (!matchesGlob(wanted.resource, resource)) return false;
  const type = typeOf(resource, types);
  const glob = normalizeGlob(type, wanted.path);
  if (type !== 'http') return matchesGlob(glob, path);
  const spellings = strict
    ? [path, path.replace(/;[^/]*/g, '').replace(/%[0-7][0-9A-F]/g, decodeURIComponent)]
    : [path];
  return spellings.some((spelling) => matchesGlob(glob, resolveSegments(spelling) ?? spelling, strict));
}

export function inScope(scope: readonly string[], target: string, types: ResourceTypes): boolean {
  return scope.some((pattern) => matchesTarget(pattern, target, types));
}

/**
 * Whether `pattern` stays within `scope`, judged by the widest targets that it could match. This catches a mistake
 * early; each action is checked against every scope above it anyway.
 */
export function covers(scope: readonly string[], pattern: string, types: ResourceTypes): boolean {
  if (scope.includes(pattern)) return true;
  return alternatives(pattern).every((alternative) => {
    const { resource, path } = splitTarget(alternative);
    const glob = normalizeGlob(typeOf(resource, types), path);
    return ['\u2217', '\u2217/\u2217/\u2217/\u2217'].every((deep) => {
      const sample = glob.replaceAll('**', deep).replaceAll('*', '\u2217\u2217');
      return inScope(scope, `${resource}:${sample}`, types);
    });
  });
}

function alternatives(pattern: string): string[] {
  const [, before, choices, after] = /^([^{]*)\{([^{}]*,[^{}]*)\}([^{]*)$/.exec(pattern) ?? [];
  return choices ? choices.split(',').map((choice) => `${before}${choice}${after}`) : [pattern];
}
