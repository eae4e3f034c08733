import { standingOf } from '../../home/principals.js';
import type { Engine, Frame } from '../engine.js';

/** Those of these principals whose standing can be read. */
export function readable({ home }: Engine, _: Frame, { names }: { names: string[] }): Promise<string[]> {
  return Promise.resolve(names.filter((name) => standingOf(home, name).state !== 'unreadable'));
}
