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
export function hasOpenHole(template: Json): boolean {
  if (typeof template === 'string') return template.replace(HOLE, '').includes('{{');
  return typeof template === 'object' && template !== null && Object.values(template).some(hasOpenHole);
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

/** Fills the holes of `RESOURCE:PATH`. A value is percent-encoded, so it stays within one segment of the path. */
export function fillTarget(template: string, holes: Holes): string {
  if (/^[^:]*\{\{/.test(template)) {
    const message = `${quote(template)} has a hole in the name of its resource`;
    throw new CountersignError('invalid_input', message, 'Spell the resource out: only the path takes holes.');
  }
  return template.replace(HOLE, (_, inside: string) => {
    const expression = inside.trim();
    const text = textOf(expression, holes(expression));
    const strays = /^\.{0,2}$|\p{Surrogate}/u.test(text);
    return strays ? refuse(expression, text, 'cannot be a segment of a path') : encodeURIComponent(text);
  });
}
