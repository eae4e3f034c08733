import { CountersignError } from '../base/fault.js';
import { suggest } from '../base/validate.js';
import type { ControlState, Key, Moment, Principal } from './state.js';

export function findPrincipal({ principals }: ControlState, name: string): Principal | undefined {
  return Object.hasOwn(principals, name) ? principals[name] : undefined;
}

/** By name, the revoked ones too. */
export function listPrincipals({ principals }: ControlState): Principal[] {
  return Object.values(principals).sort((a, b) => (a.name < b.name ? -1 : 1));
}

export function principalNamed(state: ControlState, name: string): Principal {
  const principal = findPrincipal(state, name);
  if (principal) return principal;
  const names = Object.keys(state.principals).sort();
  const help = `${suggest(name, names)} Add one with: countersign principal add NAME --role ROLE`;
  throw new CountersignError('not_found', `there is no principal ${JSON.stringify(name)}`, help);
}

export function activePrincipal(state: ControlState, name: string): Principal {
  const principal = principalNamed(state, name);
  if (!principal.revoked) return principal;
  throw new CountersignError('forbidden', `${name} has been revoked`, 'Add a principal under a new name.');
}

export const hasLapsed = ({ expiresAt }: Key, now: string): boolean => expiresAt !== undefined && expiresAt <= now;

/** The public keys with which a principal can sign. Only browsers' keys lapse, so for those say when. */
export function standingKeys(principal: Principal | undefined, kind?: Key['kind'], now = ''): string[] {
  if (!principal || principal.revoked) return [];
  return principal.keys.flatMap((one) =>
    one.revoked || hasLapsed(one, now) || (kind && one.kind !== kind) ? [] : one.key,
  );
}

export interface Standing {
  role: string;
  active: boolean;
  /** The public keys with which they could sign. */
  keys: string[];
}

/**
 * How a principal stood just after an entry, or at a time, by any state that has read that far. Positions are exact;
 * times are as true as the clocks that wrote them. Gives nothing for one who had not been added.
 */
export function standingAt(
  state: ControlState,
  name: string,
  when: Pick<Moment, 'position'> | Pick<Moment, 'at'>,
): Standing | undefined {
  const passed = (moment?: Moment): boolean =>
    moment !== undefined && ('position' in when ? moment.position <= when.position : moment.at <= when.at);
  const principal = findPrincipal(state, name);
  const role = principal?.roles.filter(({ since }) => passed(since)).at(-1)?.role;
  if (!principal || role === undefined) return undefined;
  const active = !passed(principal.revoked);
  const keys = principal.keys.filter(({ added, revoked }) => active && passed(added) && !passed(revoked));
  return { role, active, keys: keys.map(({ key }) => key) };
}
