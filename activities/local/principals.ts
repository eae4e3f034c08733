import type { Engine, Frame } from '../engine.js';
import { findPrincipal } from '../../domain/control/principals.js';

/** Those of these principals that the control log knows. */
export async function readable({ control }: Engine, _: Frame, { names }: { names: string[] }): Promise<string[]> {
  const state = await control.read();
  return names.filter((name) => findPrincipal(state, name));
}
