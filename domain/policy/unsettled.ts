import type { Rule } from './policy.js';

const PATH = /(?<![\w.])[A-Za-z_]\w*(?:\s*\.\??\w+\b(?!\s*\()|\s*\[\??\s*(?:\d+|"[^"]*"|'[^']*')\s*\])*/g;

/** Whether an expression may read one of these places, such as `args.json.id`, or something around it. */
export function readsAny(expression: string | number | undefined, places: string[] = []): boolean {
  if (typeof expression !== 'string' || places.length === 0) return false;
  return [...expression.matchAll(PATH)].some(([spelt]) => {
    const path = `${spelt.replace(/\s*\[\??\s*["']?/g, '.').replace(/["']?\s*\]|\?|\s/g, '')}.`;
    return places.some((place) => path.startsWith(`${place}.`) || `${place}.`.startsWith(path));
  });
}

/** Whether a rule turns on something that is not known yet. */
export function isUnsettled({ when, limit }: Rule, places: string[] | undefined): boolean {
  return [when, limit?.sum, limit?.per, limit?.max].some((expression) => readsAny(expression, places));
}
