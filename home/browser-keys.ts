import { basename, join } from 'node:path';
import { z } from 'zod';
import { signed } from '../domain/chain/commands.js';
import { limits } from '../domain/base/limits.js';
import { Id, PublicKey, Time } from '../domain/base/names.js';
import { validate } from '../domain/base/validate.js';
import { freshReader, parseJson, writeJson } from './files.js';
import { signedBy } from './signatures.js';

// The folder `browsers/`, which a gateway writes. A key in it counts only under the signature of a link, and links are
// named in `principals/`, which a gateway need only read. So a gateway cannot make up an enrolment.

/** What a browser signs with the private key in its link. */
export const Enrolment = z.strictObject({
  type: z.literal('enrolment'),
  version: z.literal(1),
  name: Id,
  key: PublicKey,
  label: z.string().max(limits.idChars),
});
export type Enrolment = z.infer<typeof Enrolment>;

const Enrolled = z.object({
  type: z.literal('browser'),
  version: z.literal(1),
  enrolment: signed(Enrolment),
  addedAt: Time,
  signedOutAt: Time.optional(),
});
export type Enrolled = z.infer<typeof Enrolled>;

/** In hexadecimal, since some file systems ignore case. */
function fileOf(home: string, link: string): string {
  return join(home, 'browsers', `${Buffer.from(link, 'base64url').toString('hex')}.json`);
}

/** A record counts only if the link that names its file has signed it. */
const read = freshReader((text, path) => {
  const record = validate(Enrolled, parseJson(text, path), path);
  const link = Buffer.from(basename(path, '.json'), 'hex').toString('base64url');
  return signedBy(record.enrolment, [link]) ? record : undefined;
});

/** The browser that this link, named by its public key, has enrolled. */
export function enrolledBy(home: string, link: string): Enrolled | undefined {
  return read(fileOf(home, link));
}

/** With `keep`, a link that is already spent stays so, and the answer is `false`. */
export function saveEnrolled(home: string, link: string, record: Enrolled, { keep = false } = {}): boolean {
  return writeJson(fileOf(home, link), record, { mode: 0o644, keep });
}
