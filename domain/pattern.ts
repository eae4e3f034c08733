import { matchesGlob } from './glob.js';
import type { ResourceType, ResourceTypes } from './resources.js';
import { fullRefName, resolveSegments, respellUrlPath, splitTarget, typeOf } from './target.js';

const ALTERNATIVES = 16;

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
  const fold = (text: string): string => (strict ? text.toLowerCase() : text);
  return spellings.some((spelling) => matchesGlob(fold(glob), fold(resolveSegments(spelling) ?? spelling)));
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
  const each = choices?.split(',') ?? [];
  return each.length > 0 && each.length <= ALTERNATIVES
    ? each.map((choice) => `${before}${choice}${after}`)
    : [pattern];
}
