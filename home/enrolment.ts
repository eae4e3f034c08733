import { forbid } from '../domain/chain/admission.js';
import type { Signed } from '../domain/chain/commands.js';
import { keyId } from '../domain/evidence/keys.js';
import { CountersignError } from '../domain/base/fault.js';
import type { Capability } from '../domain/policy/policy.js';
import { quote } from '../domain/base/text.js';
import { iso } from '../domain/base/time.js';
import { readAddresses } from './addresses.js';
import { enrolledBy, saveEnrolled, type Enrolment } from './browser-keys.js';
import { readConfig } from './config.js';
import { newKey } from './keys.js';
import { changePrincipal, findPrincipal, principalNamed, type BrowserKey, type Principal } from './principals.js';
import { recordRevocation } from './revocations.js';
import { signedBy } from './signatures.js';

// Browsers' keys, and the single-use links that enrol them. A link carries a private key, and the home its public half.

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
export function gatewayUrl(home: string): string | undefined {
  return readConfig(home).publicUrl ?? readAddresses(home)?.gateway;
}

/** The address of one view of the inbox. A browser sends no server what follows the `#`. */
export function inboxLink(gateway: string, view: string): string {
  return `${gateway.replace(/\/+$/, '')}/inbox#/${view}`;
}

/** What a principal may do, provided that they are active and oversee something. */
export function overseerCan(home: string, { name, role, revokedAt }: Principal): Capability[] {
  if (revokedAt) forbid(`${name} has been revoked`, 'Add a new principal.');
  const { roles } = readConfig(home);
  const can = (Object.hasOwn(roles, role) && roles[role]?.can) || [];
  if (can.some((capability) => capability !== 'act')) return can;
  forbid(`${name} (role ${role}) oversees nothing`, 'The inbox is for roles that can plan, approve, settle or retry.');
}

/** Makes a link with which one browser can enrol as this principal, at the gateway of this address. */
export function enrolmentLink(
  home: string,
  name: string,
  gateway: string,
  ttlMs = LINK_MS,
): { link: string; expiresAt: string } {
  overseerCan(home, principalNamed(home, name));
  if (ttlMs > LONGEST_LINK_MS) throw new CountersignError('invalid_input', 'a link lasts 24h at most', 'Shorten it.');
  const { x, d } = newKey();
  const [now, expiresAt] = [iso(Date.now()), iso(Date.now() + ttlMs)];
  changePrincipal(home, name, ({ links }) => ({
    links: [...links.filter((link) => now < link.expiresAt || enrolledBy(home, link.key)), { key: x, expiresAt }],
  }));
  return { link: inboxLink(gateway, `enrol/${name}/${x}.${d}`), expiresAt };
}

/** Spends the link that signed a browser's public key. Of any number of gateways on one home, one succeeds. */
export function enrol(home: string, enrolment: Signed<Enrolment>): void {
  const { name, key } = enrolment.body;
  const addedAt = iso(Date.now());
  const principal = findPrincipal(home, name);
  const standing = principal?.links.flatMap((link) => (addedAt < link.expiresAt ? link.key : []));
  const link = signedBy(enrolment, standing ?? []);
  if (principal && link) {
    overseerCan(home, principal);
    if (principal.keys.some((known) => known.key === key)) forbid('that key was enrolled before', 'Make a new one.');
    if (saveEnrolled(home, link, { type: 'browser', version: 1, enrolment, addedAt }, { keep: true })) return;
  }
  // The same words whether or not the name exists.
  forbid('this link has expired or was already used', `Ask for a new one: countersign principal link ${name}`);
}

const browserKeysOf = ({ keys }: Principal): BrowserKey[] => keys.filter((key) => key.kind === 'browser');

function browserOf(
  principal: Principal,
  { key, label, addedAt, revokedAt = principal.revokedAt }: BrowserKey,
): Browser {
  return { id: keyId(key), name: principal.name, label, active: !revokedAt, addedAt, revokedAt: revokedAt ?? null };
}

export function browsersOf(principal: Principal): Browser[] {
  return browserKeysOf(principal).map((key) => browserOf(principal, key));
}

function keyNamed(principal: Principal, id: string): BrowserKey {
  const found = browserKeysOf(principal).find(({ key }) => keyId(key) === id);
  if (found) return found;
  const help = `See them with: countersign principal browsers ${principal.name}`;
  throw new CountersignError('not_found', `${principal.name} has no enrolled browser ${quote(id)}`, help);
}

/** Revokes its link, where no gateway can undo that. The key stays on record, so that past signatures can be read. */
export function revokeBrowser(home: string, name: string, id: string): Browser {
  const { link, revokedAt = iso(Date.now()) } = keyNamed(principalNamed(home, name), id);
  recordRevocation(home, { link }, revokedAt);
  const changed = changePrincipal(home, name, ({ links }) => ({
    links: links.map((one) => (one.key === link ? { ...one, revokedAt } : one)),
  }));
  return browserOf(changed, keyNamed(changed, id));
}

/** A browser gives up its own key. */
export function signOut(home: string, name: string, id: string): void {
  const { link } = keyNamed(principalNamed(home, name), id);
  const record = enrolledBy(home, link);
  if (record) saveEnrolled(home, link, { signedOutAt: iso(Date.now()), ...record });
}
