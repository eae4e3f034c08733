import { verbs, type VerbName } from '../verbs/verbs.js';

// How the table of verbs reads as HTTP, for the gateway and for the client that calls it.

const SEGMENTS: Record<string, string[]> = { task: ['requirement', 'task'], ref: ['requirement', 'task', 'key'] };
const PLACE = /\{(\w+)\}/g;

export const verbNames = Object.keys(verbs) as VerbName[];

/** The inputs that a verb's path carries, each with the names of its segments. */
export function pathInputs(verb: VerbName): [input: string, segments: string[]][] {
  return [...verbs[verb].path.matchAll(PLACE)].map(([, name = '']) => [name, SEGMENTS[name] ?? [name]]);
}

/** A verb's path, with each input's place filled in by `spell`. */
export function pathOf(verb: VerbName, spell: (input: string, segments: string[]) => string[]): string {
  return verbs[verb].path.replace(PLACE, (_, name: string) => spell(name, SEGMENTS[name] ?? [name]).join('/'));
}
