// Single sign-on: the company's OpenID provider says who someone is, and their groups say what they may do.
import { z } from 'zod';
import { Duration } from '../base/duration.js';
import type { Fault } from '../base/fault.js';
import { hashOf } from '../base/hash.js';
import { Id } from '../base/names.js';

export const SIGN_IN_WORKFLOW = 'signIn';

export const Sso = z.strictObject({
  issuer: z.url().regex(/^https:|^http:\/\/(localhost|127\.0\.0\.1|\[::1])[:/]/, 'must be an https address'),
  clientId: z.string().min(1),
  clientSecret: z.string().min(1).optional().describe('Only gateways need its value.'),
  roles: z.record(z.string(), Id).describe('From a group to a role. The first that fits a person counts.'),
  groupsClaim: z.string().default('groups'),
  ttl: Duration.prefault('8h').describe('How long a browser stays signed in.'),
});
export type Sso = z.infer<typeof Sso>;

/** A browser's key with the ID token that commits to it, or a host's access token. */
export type SignIn = { idToken: string; key: string; label: string } | { accessToken: string; audience: string };
export type SignedIn = { name: string; expiresAt: string } | { fault: Fault };

/** The `nonce` with which a provider vouches for one key in one installation. */
export const nonceFor = (installation: string, key: string): string =>
  hashOf(['sso', installation, key]).slice('sha256:'.length);

export function roleOfClaims({ roles, groupsClaim }: Sso, claims: Record<string, unknown>): string | undefined {
  const groups: unknown[] = [claims[groupsClaim]].flat();
  return Object.entries(roles).find(([group]) => groups.includes(group))?.[1];
}
