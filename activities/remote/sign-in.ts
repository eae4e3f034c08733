// A worker checks the provider's word for itself, so a gateway cannot make up a manager.
import { z } from 'zod';
import { faultOf } from '../../domain/base/fault.js';
import { PublicKey } from '../../domain/base/names.js';
import { iso, later } from '../../domain/base/time.js';
import { validate } from '../../domain/base/validate.js';
import { forbid } from '../../domain/chain/admission.js';
import { nonceFor, roleOfClaims, type SignedIn, type SignIn, Sso } from '../../domain/config/sso.js';
import { type Account, admitAccount, principalOfAccount } from '../../domain/control/accounts.js';
import { type Change, Enrolment } from '../../domain/control/entry.js';
import { findPrincipal, standingKeys } from '../../domain/control/principals.js';
import type { ControlState } from '../../domain/control/state.js';
import { ControlLog } from '../../home/control/log.js';
import { type Claims, ssoOf, verifyToken } from '../../home/provider.js';
import { type Engine, readSetup } from '../engine.js';

const ID_TOKEN_AGE = '10m';
const Token = z.string().max(32 * 1024);
const Asked = z.union([
  z.object({ idToken: Token, key: PublicKey, label: Enrolment.shape.label }),
  z.object({ accessToken: Token, audience: z.string() }),
]);

function accountOf(sso: Sso, claims: Claims): Account | undefined {
  const role = roleOfClaims(sso, claims);
  const called = [claims.preferred_username, claims.email].find((one) => typeof one === 'string') ?? claims.sub;
  return role ? { issuer: claims.iss, subject: claims.sub, called, role, at: iso(claims.iat * 1000) } : undefined;
}

const noRole = (): never =>
  forbid('none of your groups has a role in Countersign', 'Ask whoever runs it to check sso.roles.');

async function admit(
  control: ControlLog,
  account: Account,
  more: (name: string, state: ControlState) => Change[],
): Promise<string> {
  let name = '';
  await control.append(
    (state) => {
      const admitted = admitAccount(state, account);
      name = admitted.name;
      return [...admitted.changes, ...more(name, state)];
    },
    { by: account.issuer },
  );
  return name;
}

/** Someone who has left their groups also leaves the browsers in which they are still signed in. */
function signOut(control: ControlLog, { iss: issuer, sub: subject }: Claims): Promise<unknown> {
  return control.append(
    (state) => {
      const principal = principalOfAccount(state, { issuer, subject });
      return standingKeys(principal, 'browser', iso(Date.now())).map((key) => ({
        kind: 'browser.revoke',
        name: principal?.name ?? '',
        key,
      }));
    },
    { by: issuer },
  );
}

async function signIn(engine: Engine, asked: SignIn): Promise<SignedIn> {
  const { config, control } = await readSetup(engine);
  const sso = ssoOf(config);
  if ('accessToken' in asked) {
    if (!`${asked.audience}/`.startsWith(`${sso.publicUrl}/`))
      forbid('the token is for another audience', 'Sign in again.');
    const { claims } = await verifyToken(sso, asked.accessToken, asked.audience);
    return {
      name: await admit(engine.control, accountOf(sso, claims) ?? noRole(), () => []),
      expiresAt: iso(claims.exp * 1000),
    };
  }
  const { idToken, key, label } = asked;
  const { claims, jwk } = await verifyToken(sso, idToken, sso.clientId, ID_TOKEN_AGE);
  if (claims.nonce !== nonceFor(control.installation, key) || (claims.azp ?? sso.clientId) !== sso.clientId)
    forbid('the provider vouched for another key', 'Sign in again.');
  const account = accountOf(sso, claims);
  if (!account) return signOut(engine.control, claims).then(noRole);
  const expiresAt = later(account.at, sso.ttl);
  const name = await admit(engine.control, account, (who, state) =>
    standingKeys(findPrincipal(state, who)).includes(key)
      ? []
      : [{ kind: 'sso.enrol', name: who, key, label, expiresAt, idToken, jwk: jwk as Record<string, string> }],
  );
  return { name, expiresAt };
}

export function signInActivities(engine: Engine) {
  return {
    async signIn(asked: unknown): Promise<SignedIn> {
      try {
        return await signIn(engine, validate(Asked, asked));
      } catch (error) {
        return { fault: faultOf(error) };
      }
    },
  };
}
