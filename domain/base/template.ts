import { CountersignError } from './fault.js';
import { isObject, type Json } from './json.js';
import { quote } from './text.js';

// Text with `{{ expression }}` holes. A hole ends at the first `}}`.

const HOLE = /\{\{((?:(?!\{\{|\}\}).)*)\}\}/gs;

/** Gives the value of a hole's expression, or throws. */
export type Holes = (expression: string) => Json;

/** The expressions in all the text of a value. Keys hold none. */
export function holesIn(template: Json): string[] {
  if (typeof template === 'string') return [...template.matchAll(HOLE)].map(([, inside = '']) => inside.trim());
  return typeof template === 'object' && template !== null ? Object.values(template).flatMap(holesIn) : [];
}

/** Whether some `{{` of a value begins no hole. */
function hasOpenHole(template: Json): boolean {
  if (typeof template === 'string') return template.replace(HOLE, '').includes('{{');
  return typeof template === 'object' && template !== null && Object.values(template).some(hasOpenHole);
}

/** With no quotes, YAML reads `{{ x }}` as a map whose key is a map. */
function hasBareHole(value: Json): boolean {
  if (isObject(value) && Object.keys(value).some((key) => /^\{.*\}$/s.test(key))) return true;
  return typeof value === 'object' && value !== null && Object.values(value).some(hasBareHole);
}

/** The first thing that is wrong with the holes of a value. */
export function templateProblem(
  template: Json,
  problemOf: (expression: string) => string | undefined,
): string | undefined {
  if (hasBareHole(template)) return "has a hole with no quotes around it: write '{{ … }}'";
  if (hasOpenHole(template)) return 'has a {{ with no }}';
  return holesIn(template).map(problemOf).find(Boolean);
}

function refuse(expression: string, value: Json, problem: string): never {
  const message = `${expression} is ${quote(value)}, which ${problem}`;
  throw new CountersignError('invalid_input', message, 'Give it another value.');
}

function textOf(expression: string, value: Json): string {
  return typeof value === 'object' ? refuse(expression, value, 'is not text, a number or a boolean') : String(value);
}

/** Fills the holes of a value. Text that is one hole and nothing else takes the type of the hole's value. */
export function fillValue(template: Json, holes: Holes): Json {
  if (Array.isArray(template)) return template.map((item) => fillValue(item, holes));
  if (isObject(template))
    return Object.fromEntries(Object.entries(template).map(([key, item]) => [key, fillValue(item, holes)]));
  if (typeof template !== 'string') return template;
  const [only, second] = holesIn(template);
  if (only !== undefined && second === undefined && template.replace(HOLE, '') === '') return holes(only);
  return template.replace(HOLE, (_, inside: string) => textOf(inside.trim(), holes(inside.trim())));
}

/** Fills the holes of `RESOURCE:PATH`. A value stays within one segment of the path: in a URL it is percent-encoded. */
export function fillTarget(template: string, holes: Holes, { encoded = true } = {}): string {
  if (/^[^:]*\{\{/.test(template)) {
    const message = `${quote(template)} has a hole in the name of its resource`;
    throw new CountersignError('invalid_input', message, 'Spell the resource out: only the path takes holes.');
  }
  return template.replace(HOLE, (_, inside: string) => {
    const expression = inside.trim();
    const text = textOf(expression, holes(expression));
    const strays = /^\.{0,2}$|\p{Surrogate}/u.test(text) || (!encoded && /[/\\]/.test(text));
    if (strays) refuse(expression, text, 'cannot be a segment of a path');
    return encoded ? encodeURIComponent(text) : text;
  });
}
