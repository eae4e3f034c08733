import { createHash } from 'node:crypto';

/** A number in [0, 1) that depends on the labels alone, so processes agree on it and timing cannot change it. */
export function draw(...labels) {
  return createHash('sha256').update(labels.join('\n')).digest().readUInt32BE() / 2 ** 32;
}

/** One key of `weights`, each as likely as its weight. */
export function weighted(weights, ...labels) {
  let left = draw(...labels) * Object.values(weights).reduce((sum, weight) => sum + weight);
  return Object.keys(weights).find((key) => (left -= weights[key]) < 0);
}

export function oneOf(items, ...labels) {
  return items[Math.floor(draw(...labels) * items.length)];
}
