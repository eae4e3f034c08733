import { faultOf, type Fault } from '../domain/fault.js';
import { findPrincipal, type Principal } from '../home/principals.js';
import type { Engine, Frame } from './engine.js';

/** Someone whom a chain knows, or why they cannot be read for now. A revocation keeps the file, so no file is none. */
export function knownPrincipal(home: string, name: string): Principal | Fault {
  try {
    const help = 'Put it back. To end what they may do, then run: countersign principal revoke';
    return findPrincipal(home, name) ?? { code: 'unavailable', message: `principals/${name}.json is missing`, help };
  } catch (error) {
    return unreadable(name, error);
  }
}

export function unreadable(name: string, error: unknown): Fault {
  const message = `the principal ${name} cannot be read: ${faultOf(error).message}`;
  return { code: 'unavailable', message, help: 'Mend the file, or restore it from a backup.' };
}

/** Those of these principals who can be read. */
export function readable({ home }: Engine, _: Frame, { names }: { names: string[] }): Promise<string[]> {
  return Promise.resolve(names.filter((name) => !('code' in knownPrincipal(home, name))));
}
