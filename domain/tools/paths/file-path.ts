import { matchesComposed, plainName, resolveSegments, type PathSyntax, type Refuse } from './syntax.js';

function normalize(path: string, refuse: Refuse): string {
  plainName.normalize(path, refuse);
  const help = "Name a file by its path from the resource's root, with forward slashes.";
  if (path.startsWith('/') || path.includes('\\')) refuse('is not a relative path', help);
  const resolved = resolveSegments(path) ?? refuse("leaves the resource's root", help);
  return resolved === '' || path.endsWith('/') ? refuse('names a folder, not a file', help) : resolved;
}

export const filePath: PathSyntax = {
  ...plainName,
  normalize,
  normalizeGlob: (glob) => resolveSegments(glob.endsWith('/') ? `${glob}**` : glob) ?? glob,
  matchesRespelt: matchesComposed,
};
