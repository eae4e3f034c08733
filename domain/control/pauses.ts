import { forbid } from '../chain/admission.js';
import type { Block } from '../chain/records.js';
import { clip } from '../base/text.js';
import { limits } from '../base/limits.js';
import type { Capability } from '../policy/policy.js';
import type { ChangeOf } from './entry.js';
import { principalNamed } from './principals.js';
import type { ControlState, Pause } from './state.js';

export const MAY_PAUSE: Capability[] = ['approve', 'settle', 'retry'];

export function requirePauser(state: ControlState, name: string): void {
  const { role, revoked } = principalNamed(state, name);
  const can = Object.hasOwn(state.can, role) ? state.can[role] : undefined;
  if (revoked || !can?.some((capability) => MAY_PAUSE.includes(capability)))
    forbid(`${name} may not pause or resume`, 'A manager or an operator can.');
}

/** A pause that stands keeps its author and its reason, unless it is set again with a reason. */
export function pausesAfter(pauses: Pause[], change: ChangeOf<'pause' | 'resume'>, by: string, at: string): Pause[] {
  if (change.kind === 'resume') {
    const { principal, general } = change;
    if (principal === undefined && !general) return [];
    return pauses.filter((pause) => (pause.principal === null ? !general : pause.principal !== principal));
  }
  const { principal = null, reason = null } = change;
  const others = pauses.filter((pause) => pause.principal !== principal);
  return reason === null && others.length < pauses.length ? pauses : [...others, { principal, by, reason, at }];
}

/** What holds an actor's next try, if a pause does. */
export function pauseOn(actor: string, pauses: Pause[]): Block | undefined {
  const holding = [null, actor].flatMap((whose) => pauses.filter(({ principal }) => principal === whose));
  if (holding.length === 0) return undefined;
  const textOf = ({ principal, by, reason }: Pause): string => {
    const whose = principal ?? (holding.length > 1 && 'everyone');
    const why = reason ? ` (${clip(reason, limits.previewChars)})` : '';
    return `${by} has paused new tries${whose ? ` of ${whose}` : ''}${why}`;
  };
  const message = holding.map(textOf).join(', and ');
  return { kind: 'paused', message, pauses: holding.map(({ principal }) => principal) };
}
