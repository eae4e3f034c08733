import { matchesGlob } from '../base/glob.js';
import type { ResourceType, ResourceTypes } from '../tools/resources.js';
import { fullRefName, resolveSegments, respellUrlPath, splitTarget, typeOf } from '../tools/target.js';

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

const AS_SPELT = Symbol('as spelt');

/**
 * The same resources, but with patterns read as release 0.1.0 read them: other spellings of a name are other names.
 * What that release decided can then be decided again.
 */
export const asSpelt = (types: ResourceTypes): ResourceTypes => ({ ...types, [AS_SPELT]: true });

/**
 * With `strict`, for rules that hold or deny, a path matches in every spelling that a receiver may treat alike. Without
 * it, only in those that are the same name to anyone.
 */
export function matchesTarget(pattern: string, target: string, types: ResourceTypes, strict = false): boolean {
  const wanted = splitTarget(pattern);
  const { resource, path } = splitTarget(target);
  if (!matchesGlob(wanted.resource, resource)) return false;
  const type = typeOf(resource, types);
  const glob = normalizeGlob(type, wanted.path);
  if (type === 'http' ? matchesUrlPath(glob, path, strict) : matchesGlob(glob, path)) return true;
  if (AS_SPELT in types) return false;
  if (type === 'http') return matchesUnescaped(glob, path, strict);
  return (strict || type === 'files' || type === 'git') && matchesComposed(glob, path);
}

const resolved = (path: string): string => resolveSegments(path) ?? path;
const withoutParameters = (path: string): string => path.replace(/;[^/]*/g, '');

function matchesUrlPath(glob: string, path: string, strict: boolean): boolean {
  if (!strict) return matchesGlob(glob, resolved(path));
  const spellings = [path, withoutParameters(path).replace(/%[0-7][0-9A-F]/g, decodeURIComponent)];
  return spellings.some((spelling) => matchesGlob(glob.toLowerCase(), resolved(spelling).toLowerCase()));
}

/** An accented letter may be one character, or a letter and a mark. */
function matchesComposed(glob: string, path: string): boolean {
  return /[^ -~]/.test(glob + path) && matchesGlob(glob.normalize(), path.normalize());
}

/** Escapes of `! $ & ' ( ) @ ^ |`. Unlike `/ ; : , = +`, these divide nothing in a path. */
const IDLE_ESCAPES = /%(?:2[146-9]|40|5E|7C)/g;
const ESCAPES_BUT_SLASH = /(?:%(?!2F)[0-9A-F]{2})+/g;
const ESCAPES = /(?:%[0-9A-F]{2})+/g;

function decode(escapes: string): string {
  try {
    return decodeURIComponent(escapes);
  } catch {
    // Bytes that are not UTF-8 stay as they are.
    return escapes.replace(/%[0-7][0-9A-F]/g, decodeURIComponent);
  }
}

function matchesUnescaped(glob: string, path: string, strict: boolean): boolean {
  if (!(glob + path).includes('%')) return false;
  // What was escaped in a pattern is never a wildcard.
  const plainGlob = (escapes: RegExp): string =>
    glob.replace(escapes, (run) => decode(run).replace(/[*?[\]{},\\]/g, '\\$&'));
  if (!strict) return matchesGlob(plainGlob(IDLE_ESCAPES), resolved(path).replace(IDLE_ESCAPES, decode));
  const fold = (text: string): string => resolved(text).toLowerCase().normalize();
  return [ESCAPES_BUT_SLASH, ESCAPES].some((escapes) =>
    [path, withoutParameters(path)].some((spelling) =>
      matchesGlob(fold(plainGlob(escapes)), fold(spelling.replace(escapes, decode))),
    ),
  );
}

export function inScope(scope: readonly string[], target: string, types: ResourceTypes): boolean {
  return scope.some((pattern) => matchesTarget(pattern, target, types));
}

/**
 * Whether `pattern` stays within `scope`, judged by the widest targets that it could match. This catches a mistake
 * early; each action is checked against every scope above it anyway. Chains replay this answer, so it goes by the
 * spelling alone, as it did when their histories were made.
 */
export function covers(scope: readonly string[], pattern: string, types: ResourceTypes): boolean {
  if (scope.includes(pattern)) return true;
  return alternatives(pattern).every((alternative) => {
    const { resource, path } = splitTarget(alternative);
    const glob = normalizeGlob(typeOf(resource, types), path);
    return ['\u2217', '\u2217/\u2217/\u2217/\u2217'].every((deep) => {
      const sample = glob.replaceAll('**', deep).replaceAll('*', '\u2217\u2217');
      return inScope(scope, `${resource}:${sample}`, asSpelt(types));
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
