import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { CountersignError, messageOf, type Fault } from '../domain/base/fault.js';
import { Id, PublicKey, Time } from '../domain/base/names.js';
import { iso } from '../domain/base/time.js';
import { suggest, validate } from '../domain/base/validate.js';
import { enrolledBy } from './browser-keys.js';
import { exclusively } from './file-lock.js';
import { freshReader, parseJson, writeJson } from './files.js';
import { ensureKey, readKey } from './keys.js';
import { recordRevocation, revocationTime } from './revocations.js';
import type { SigningKey } from './signatures.js';

const Stored = z.object({
  type: z.literal('principal'),
  version: z.literal(1),
  name: Id,
  role: Id,
  addedAt: Time,
  revokedAt: Time.optional(),
  keys: z.array(z.object({ key: PublicKey, kind: z.literal('key'), addedAt: Time, revokedAt: Time.optional() })),
  /** The public keys of enrolment links. Revoking one revokes the browser that it enrolled. */
  links: z.array(z.object({ key: PublicKey, expiresAt: Time, revokedAt: Time.optional() })).default([]),
});
type Stored = z.infer<typeof Stored>;

export type BrowserKey = Omit<Stored['keys'][number], 'kind'> & { kind: 'browser'; label: string; link: string };

/** `keys` also holds those of the browsers that its links have enrolled. */
export type Principal = Omit<Stored, 'keys'> & { keys: (Stored['keys'][number] | BrowserKey)[] };

const fileOf = (home: string, name: string): string => join(home, 'principals', `${name}.json`);
const keyFileOf = (home: string, name: string): string => join(home, 'keys', 'principals', `${name}.json`);
const read = freshReader((text, path) => validate(Stored, parseJson(text, path), path));

function browserKeys(home: string, links: Stored['links']): BrowserKey[] {
  return links.flatMap((link) => {
    const record = enrolledBy(home, link.key);
    if (!record) return [];
    const { key, label } = record.enrolment.body;
    const revokedAt = link.revokedAt ?? record.signedOutAt;
    return { key, kind: 'browser', label, link: link.key, addedAt: record.addedAt, revokedAt };
  });
}

export function findPrincipal(home: string, name: string): Principal | undefined {
  const principal = Id.safeParse(name).success ? read(fileOf(home, name)) : undefined;
  // Some file systems ignore case.
  if (principal?.name !== name) return undefined;
  const links = principal.links.map((link) => withRevocation(link, revocationTime(home, { link: link.key })));
  const keys = [...principal.keys, ...browserKeys(home, links)];
  return withRevocation({ ...principal, links, keys }, revocationTime(home, { name }));
}

function withRevocation<T extends { revokedAt?: string }>(record: T, revokedAt: string | undefined): T {
  return revokedAt ? { ...record, revokedAt } : record;
}

/** Only a revocation is for good. A file that is damaged or missing says nothing, and may be back in a moment. */
export type Standing =
  | { state: 'active'; principal: Principal }
  | { state: 'revoked'; principal?: Principal }
  | { state: 'unreadable'; fault: Fault };

/** For a name that is known to have been a principal's. It never throws. */
export function standingOf(home: string, name: string): Standing {
  let problem = `${fileOf(home, name)} is missing, or holds another name`;
  let revoked = false;
  try {
    revoked = Id.safeParse(name).success && revocationTime(home, { name }) !== undefined;
    const principal = findPrincipal(home, name);
    if (principal) return { state: principal.revokedAt ? 'revoked' : 'active', principal };
  } catch (error) {
    problem = messageOf(error);
  }
  if (revoked) return { state: 'revoked' };
  const message = `the record of ${name} cannot be read: ${problem}`;
  return { state: 'unreadable', fault: { code: 'unavailable', message, help: 'Mend the file, or restore it.' } };
}

export function principalNames(home: string): string[] {
  const folder = join(home, 'principals');
  const files = existsSync(folder) ? readdirSync(folder) : [];
  return files.flatMap((file) => /^(.+)\.json$/.exec(file)?.[1] ?? []).sort();
}

export function principalNamed(home: string, name: string): Principal {
  const principal = findPrincipal(home, name);
  if (principal) return principal;
  const help = `${suggest(name, principalNames(home))} Add one with: countersign principal add NAME --role ROLE`;
  throw new CountersignError('not_found', `there is no principal ${JSON.stringify(name)}`, help);
}

/** Those whose records can be read. */
export function listPrincipals(home: string): Principal[] {
  return principalNames(home).flatMap((name) => {
    const standing = standingOf(home, name);
    return (standing.state !== 'unreadable' && standing.principal) || [];
  });
}

export function unreadablePrincipals(home: string): { name: string; fault: Fault }[] {
  return principalNames(home).flatMap((name) => {
    const standing = standingOf(home, name);
    return standing.state === 'unreadable' ? { name, fault: standing.fault } : [];
  });
}

/** Rewrites a principal's file. The lock can be lost, so a revocation is first recorded by itself. */
export function changePrincipal(
  home: string,
  name: string,
  change: (principal: Principal) => Partial<Pick<Stored, 'links' | 'revokedAt'>>,
): Principal {
  principalNamed(home, name);
  return exclusively(join(home, 'principals'), () => {
    const principal = principalNamed(home, name);
    const keys = principal.keys.filter(({ kind }) => kind === 'key');
    writeJson(fileOf(home, name), { ...principal, keys, ...change(principal) }, { mode: 0o644 });
    return principalNamed(home, name);
  });
}

/** Adds a principal, with a private key in this home unless `withKey` is false. Adding the same one again is harmless. */
export function addPrincipal(home: string, name: string, role: string, withKey = true): Principal {
  validate(Id, name, 'the name');
  if (name === 'engine')
    throw new CountersignError('invalid_input', 'the name "engine" is reserved', 'Choose another.');
  if (!existsSync(fileOf(home, name))) {
    const addedAt = iso(Date.now());
    const keys = withKey ? [{ key: ensureKey(keyFileOf(home, name)).publicKey, kind: 'key' as const, addedAt }] : [];
    const principal: Stored = { type: 'principal', version: 1, name, role, addedAt, keys, links: [] };
    writeJson(fileOf(home, name), principal, { mode: 0o644, keep: true });
  }
  const found = findPrincipal(home, name);
  if (found?.role === role && !found.revokedAt) return found;
  const as = found?.revokedAt ? 'was revoked, and a name is never used twice' : `already exists (role ${found?.role})`;
  throw new CountersignError('key_conflict', `${name} ${as}`, 'Choose another name.');
}

/** The record stays, so that past signatures can still be read. */
export function revokePrincipal(home: string, name: string): Principal {
  const { revokedAt = iso(Date.now()) } = principalNamed(home, name);
  recordRevocation(home, { name }, revokedAt);
  return changePrincipal(home, name, () => ({ revokedAt }));
}

export function localKey(home: string, name: string): SigningKey | undefined {
  return Id.safeParse(name).success ? readKey(keyFileOf(home, name)) : undefined;
}
