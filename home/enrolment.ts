import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { forbid } from '../domain/admission.js';
import { CountersignError } from '../domain/fault.js';
import { hashOf } from '../domain/hash.js';
import { Id, Time } from '../domain/names.js';
import type { Capability } from '../domain/policy.js';
import { quote } from '../domain/text.js';
import { iso } from '../domain/time.js';
import { validate } from '../domain/validate.js';
import { readAddresses } from './addresses.js';
import { readConfig } from './config.js';
import { exclusively } from './file-lock.js';
import { freshReader, parseJson, writeJson } from './files.js';
import { principalNamed, savePrincipal, type Principal } from './principals.js';

// Browsers' keys, and the single-use links that enrol them. The home holds only the hash of a link's secret.

const LINK_MS = 15 * 60_000;
const LONGEST_LINK_MS = 24 * 60 * 60_000;
const KEY_ID_CHARS = 12;

const Link = z.object({ type: z.literal('enrolment-link'), version: z.literal(1), name: Id, expiresAt: Time });
const readLink = freshReader((text, path) => validate(Link, parseJson(text, path), path));
const linksIn = (home: string): string => join(home, 'links');
const linkFile = (home: string, secret: string): string => join(linksIn(home), `${hashOf(secret).slice(7)}.json`);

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
  forgetExpiredLinks(home);
  const secret = randomBytes(24).toString('hex');
  const expiresAt = iso(Date.now() + ttlMs);
  writeJson(linkFile(home, secret), { type: 'enrolment-link', version: 1, name, expiresAt });
  return { link: inboxLink(gateway, `enrol/${name}/${secret}`), expiresAt };
}

function forgetExpiredLinks(home: string): void {
  const files = existsSync(linksIn(home)) ? readdirSync(linksIn(home)) : [];
  for (const path of files.filter((file) => file.endsWith('.json')).map((file) => join(linksIn(home), file))) {
    if ((readLink(path)?.expiresAt ?? '') <= iso(Date.now())) rmSync(path, { force: true });
  }
}

function changeKeys(home: string, name: string, change: (principal: Principal) => Principal['keys']): Principal {
  return exclusively(join(home, 'principals'), () => {
    const principal = principalNamed(home, name);
    return savePrincipal(home, { ...principal, keys: change(principal) });
  });
}

/** Spends a link on a browser's public key. Of any number of gateways on one home, one succeeds. */
export function enrol(home: string, offer: { name: string; secret: string; key: string; label: string }): void {
  const { name, secret, key, label } = offer;
  const checkLink = (): void => {
    const link = readLink(linkFile(home, secret));
    if (link?.name === name && iso(Date.now()) < link.expiresAt) return;
    forbid('this link has expired or was already used', `Ask for a new one: countersign principal link ${name}`);
  };
  // Checked before the lock too, so that a stranger can neither hold it nor learn which names exist.
  checkLink();
  changeKeys(home, name, (principal) => {
    checkLink();
    overseerCan(home, principal);
    if (principal.keys.some((known) => known.key === key)) forbid('that key was enrolled before', 'Make a new one.');
    rmSync(linkFile(home, secret));
    return [...principal.keys, { key, kind: 'browser', label, addedAt: iso(Date.now()) }];
  });
}

/** A key's short name. It is hexadecimal, since a key itself can begin like an option. */
export function keyId(key: string): string {
  return Buffer.from(key, 'base64url').toString('hex').slice(0, KEY_ID_CHARS);
}

export function browsersOf({ name, keys, revokedAt: left }: Principal): Browser[] {
  return keys
    .filter(({ kind }) => kind === 'browser')
    .map(({ key, label = '', addedAt, revokedAt = left }) => {
      return { id: keyId(key), name, label, active: !revokedAt, addedAt, revokedAt: revokedAt ?? null };
    });
}

/** The key stays on record, so that past signatures can still be read. */
export function revokeBrowser(home: string, name: string, id: string): Browser {
  const named = (principal: Principal): Browser => {
    const browser = browsersOf(principal).find((known) => known.id === id);
    if (browser) return browser;
    const help = `See them with: countersign principal browsers ${name}`;
    throw new CountersignError('not_found', `${name} has no enrolled browser ${quote(id)}`, help);
  };
  named(principalNamed(home, name));
  const revokedAt = iso(Date.now());
  return named(
    changeKeys(home, name, ({ keys }) =>
      keys.map((entry) => (entry.kind === 'browser' && keyId(entry.key) === id ? { revokedAt, ...entry } : entry)),
    ),
  );
}
