import { ensure, type RecordOf, type SignedBy } from './format.js';
import type { Trust } from './keys.js';

/** The engine's keys as an export's first record tells them, oldest first, if the trusted key vouches for them. */
export function keysOf(
  header: Pick<RecordOf<'evidence'>, 'key' | 'rotations'>,
  trust: Trust,
  signedBy: SignedBy,
): string[] {
  const keys = [header.rotations[0]?.body.from ?? header.key];
  for (const { body, signatures } of header.rotations) {
    const { type, from, to } = body;
    const both =
      signedBy({ body, signature: signatures.from }, [from]) && signedBy({ body, signature: signatures.to }, [to]);
    ensure(both && type === 'key-rotation' && from === keys.at(-1), `the rotation to the key ${to} is not genuine`);
    keys.push(to);
  }
  ensure(keys.at(-1) === header.key, `no rotation leads to the key ${header.key}`);
  // A retired key vouches for no successor: whoever stole it could name their own.
  ensure(
    keys.includes(trust.key) || trust.retired.includes(header.key),
    `it is signed with the key ${header.key}, which the trusted key ${trust.key} does not vouch for`,
  );
  return keys;
}
