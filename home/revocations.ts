import { join } from 'node:path';
import { z } from 'zod';
import { Time } from '../domain/base/names.js';
import { validate } from '../domain/base/validate.js';
import { freshReader, parseJson, writeJson } from './files.js';

// A principal's file is rewritten, and a writer that was paused can put an old copy back. So each revocation is also a
// file of its own, which is written once. It lies in `principals/`, which workers are given and a gateway cannot write.

const Revocation = z.object({ type: z.literal('revocation'), version: z.literal(1), revokedAt: Time });
const read = freshReader((text, path) => validate(Revocation, parseJson(text, path), path));

/** A principal, or an enrolment link by its public key. */
type Revoked = { name: string } | { link: string };

function fileOf(home: string, what: Revoked): string {
  const file =
    'name' in what ? `${what.name}.revoked` : `${Buffer.from(what.link, 'base64url').toString('hex')}.link-revoked`;
  return join(home, 'principals', file);
}

export function revocationTime(home: string, what: Revoked): string | undefined {
  return read(fileOf(home, what))?.revokedAt;
}

/** The first revocation stays. */
export function recordRevocation(home: string, what: Revoked, revokedAt: string): void {
  writeJson(fileOf(home, what), { type: 'revocation', version: 1, revokedAt }, { mode: 0o644, keep: true });
}
