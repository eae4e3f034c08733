import { matchesGlob } from '../../base/glob.js';

export type Refuse = (problem: string, help: string) => never;

/** How the paths of a type of resource are spelt and compared. */
export interface PathSyntax {
  /** The one spelling of a path that can be found with no look at the resource. */
  normalize(path: string, refuse: Refuse): string;
  /** Spells a pattern's path as targets are spelt. */
  normalizeGlob(glob: string): string;
  /** With `strict`, a path matches in every spelling that a receiver may treat alike. */
  matches(glob: string, path: string, strict: boolean): boolean;
  /** Whether it matches once escapes or accents are spelt another way, which release 0.1.0 did not try. */
  matchesRespelt(glob: string, path: string, strict: boolean): boolean;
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

/** An accented letter may be one character, or a letter and a mark. */
export function matchesComposed(glob: string, path: string): boolean {
  return /[^ -~]/.test(glob + path) && matchesGlob(glob.normalize(), path.normalize());
}

/** A name, such as that of a program or of a server's tool. */
export const plainName: PathSyntax = {
  normalize: (path, refuse) => path || refuse('names nothing after the colon', 'A target is RESOURCE:PATH.'),
  normalizeGlob: (glob) => glob,
  matches: (glob, path) => matchesGlob(glob, path),
  matchesRespelt: (glob, path, strict) => strict && matchesComposed(glob, path),
};
