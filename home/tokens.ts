import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { CountersignError } from '../domain/base/fault.js';
import { Id, listOf, Time } from '../domain/base/names.js';
import { Scope } from '../domain/access/scopes.js';
import { quote } from '../domain/base/text.js';
import { iso } from '../domain/base/time.js';
import { validate } from '../domain/base/validate.js';
import { freshReader, parseJson, writeJson } from './files.js';
import { principalNamed, standingOf, type Standing } from './principals.js';

// A token is `cs_ID_SECRET`. The id names its file, which holds only a hash: 256 random bits need no slow one.

const DEFAULT_TTL_MS = 30 * 24 * 60 * 60 * 1000;
const ID = /^[0-9a-f]{12}$/;
const Scopes = listOf(Scope).min(1).optional();

const Token = z.object({
  type: z.literal('token'),
  version: z.literal(1),
  id: z.string().regex(ID),
  name: Id,
  sha256: z.string().regex(/^[0-9a-f]{64}$/),
  scopes: Scopes,
  issuedAt: Time,
  expiresAt: Time,
  revokedAt: Time.optional(),
});
export type Token = z.infer<typeof Token>;

export interface IssuedToken {
  token: string;
  id: string;
  expiresAt: string;
  /** Absent when the token may do all that its principal may. */
  scopes: string[] | undefined;
}

const fileOf = (home: string, id: string): string => join(home, 'tokens', `${id}.json`);
const read = freshReader((text, path) => validate(Token, parseJson(text, path), path));
const findToken = (home: string, id: string): Token | undefined => (ID.test(id) ? read(fileOf(home, id)) : undefined);
const sha256Of = (token: string): string => createHash('sha256').update(token).digest('hex');
const idIn = (token: string): string | undefined => /^cs_([0-9a-f]{12})_/.exec(token)?.[1];

export function issueToken(
  home: string,
  name: string,
  { ttlMs = DEFAULT_TTL_MS, scopes }: { ttlMs?: number; scopes?: string[] } = {},
): IssuedToken {
  if (principalNamed(home, name).revokedAt) {
    throw new CountersignError('forbidden', `${name} has been revoked`, 'Add a principal under a new name.');
  }
  validate(z.object({ scopes: Scopes }), { scopes });
  const id = randomBytes(6).toString('hex');
  const token = `cs_${id}_${randomBytes(32).toString('hex')}`;
  const [issuedAt, expiresAt] = [iso(Date.now()), iso(Date.now() + ttlMs)];
  const record: Token = { type: 'token', version: 1, id, name, sha256: sha256Of(token), scopes, issuedAt, expiresAt };
  writeJson(fileOf(home, id), record);
  return { token, id, expiresAt, scopes };
}

/** `unreadable` is said of its principal's record. */
export function stateOfToken(home: string, { name, revokedAt, expiresAt }: Token): Standing['state'] | 'expired' {
  const { state } = standingOf(home, name);
  if (revokedAt || state === 'revoked') return 'revoked';
  return expiresAt <= iso(Date.now()) ? 'expired' : state;
}

/** The record of a token that this home issued, whatever its state. */
export function recognizeToken(home: string, token: string): Token | undefined {
  const record = findToken(home, idIn(token) ?? '');
  return record && timingSafeEqual(Buffer.from(record.sha256), Buffer.from(sha256Of(token))) ? record : undefined;
}

/** Oldest first. */
export function listTokens(home: string): Token[] {
  const folder = join(home, 'tokens');
  return (existsSync(folder) ? readdirSync(folder) : [])
    .flatMap((file) => findToken(home, file.replace(/\.json$/, '')) ?? [])
    .sort((a, b) => a.issuedAt.localeCompare(b.issuedAt));
}

/**
 * Takes the id, or the token itself: whoever finds one leaked has that at hand. Nothing else rewrites a token's file,
 * so no writer can undo this.
 */
export function revokeToken(home: string, idOrToken: string): Token {
  const id = idIn(idOrToken) ?? idOrToken;
  const record = findToken(home, id);
  if (!record) {
    const help = 'See those there are with: countersign principal tokens';
    throw new CountersignError('not_found', `there is no token ${quote(id)}`, help);
  }
  const revoked = { ...record, revokedAt: record.revokedAt ?? iso(Date.now()) };
  writeJson(fileOf(home, id), revoked);
  return revoked;
}
