import { CountersignError } from '../domain/base/fault.js';
import { quote } from '../domain/base/text.js';
import { iso } from '../domain/base/time.js';
import { forbid } from '../domain/chain/admission.js';
import type { Signed } from '../domain/chain/commands.js';
import type { Config } from '../domain/config/config.js';
import type { Change, Enrolment } from '../domain/control/entry.js';
import { findPrincipal, hasLapsed, principalNamed } from '../domain/control/principals.js';
import type { ControlState, Key, Principal } from '../domain/control/state.js';
import { keyId } from '../domain/evidence/keys.js';
import type { Capability } from '../domain/policy/policy.js';
import { readAddresses } from './addresses.js';
import { configOf } from './config.js';
import type { ControlLog } from './control/log.js';
import { newKey } from './keys.js';
import { signedBy } from './signatures.js';

// Browsers' keys, and the single-use links that enrol them. A link carries a private key, and the log its public half.

const LINK_MS = 15 * 60_000;
const LONGEST_LINK_MS = 24 * 60 * 60_000;

/** An enrolled key, as users see it. */
export interface Browser {
  id: string;
  name: string;
  label: string;
  active: boolean;
  addedAt: string;
  revokedAt: string | null;
}

/** Where people reach the gateway: `publicUrl`, or else where `up` listens. */
export function gatewayUrl(home: string, { publicUrl }: Config): string | undefined {
  return publicUrl ?? readAddresses(home)?.gateway;
}

/** The address of one view of the inbox. A browser sends no server what follows the `#`. */
export function inboxLink(gateway: string, view: string): string {
  return `${gateway.replace(/\/+$/, '')}/inbox#/${view}`;
}

/** What a principal may do, provided that they are active and oversee something. */
export function overseerCan({ roles }: Config, { name, role, revoked }: Principal): Capability[] {
  if (revoked) forbid(`${name} has been revoked`, 'Add a new principal.');
  const can = (Object.hasOwn(roles, role) && roles[role]?.can) || [];
  if (can.some((capability) => capability !== 'act')) return can;
  forbid(`${name} (role ${role}) oversees nothing`, 'The inbox is for roles that can plan, approve, settle or retry.');
}

/** Makes a link with which one browser can enrol as this principal, at the gateway of this address. */
export async function enrolmentLink(
  control: ControlLog,
  name: string,
  gateway: string,
  { ttlMs = LINK_MS, by }: { ttlMs?: number; by?: string } = {},
): Promise<{ link: string; expiresAt: string }> {
  if (ttlMs > LONGEST_LINK_MS) throw new CountersignError('invalid_input', 'a link lasts 24h at most', 'Shorten it.');
  const { x, d } = newKey();
  const expiresAt = iso(Date.now() + ttlMs);
  await control.append(
    (state) => {
      overseerCan(configOf(control.home, state), principalNamed(state, name));
      return [{ kind: 'link.add', name, link: x, expiresAt }];
    },
    { by },
  );
  return { link: inboxLink(gateway, `enrol/${name}/${x}.${d}`), expiresAt };
}

/** Spends the link that signed a browser's public key. Of any number of gateways, one succeeds. */
export async function enrol(control: ControlLog, enrolment: Signed<Enrolment>): Promise<void> {
  const { name } = enrolment.body;
  await control.append(
    (state) => {
      const principal = findPrincipal(state, name);
      // Only the holder of a link learns anything about the name.
      const links = principal?.links.map(({ key }) => key) ?? [];
      if (principal && signedBy(enrolment, links)) overseerCan(configOf(control.home, state), principal);
      return [{ kind: 'browser.enrol', enrolment }];
    },
    { by: name },
  );
}

const browserKeysOf = ({ keys }: Principal): Key[] => keys.filter((key) => key.kind === 'browser');

function browserOf(principal: Principal, own: Key): Browser {
  const { key, label = '', added, revoked = principal.revoked } = own;
  const { name } = principal;
  return {
    id: keyId(key),
    name,
    label,
    active: !revoked && !hasLapsed(own, iso(Date.now())),
    addedAt: added.at,
    revokedAt: revoked?.at ?? null,
  };
}

export function browsersOf(principal: Principal): Browser[] {
  return browserKeysOf(principal).map((key) => browserOf(principal, key));
}

/**
 * Revokes a browser's key, at a person's word or at its own when it signs out. The key stays on record, so that past
 * signatures can be read.
 */
export async function revokeBrowser(control: ControlLog, name: string, id: string, by?: string): Promise<Browser> {
  const find = (state: ControlState): [Browser, Key] => {
    const principal = principalNamed(state, name);
    const found = browserKeysOf(principal).find(({ key }) => keyId(key) === id);
    if (found) return [browserOf(principal, found), found];
    const help = `See them with: countersign principal browsers ${name}`;
    throw new CountersignError('not_found', `${name} has no enrolled browser ${quote(id)}`, help);
  };
  const decide = (state: ControlState): Change[] => {
    const [{ active }, { key }] = find(state);
    return active ? [{ kind: 'browser.revoke', name, key }] : [];
  };
  return find(await control.append(decide, { by }))[0];
}
