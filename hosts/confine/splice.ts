import { pipeline, type Duplex } from 'node:stream';

/** Joins two connections until both have ended, or either breaks. */
export function splice(a: Duplex, b: Duplex): void {
  pipeline(a, b, () => undefined);
  pipeline(b, a, () => undefined);
}
