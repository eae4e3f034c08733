// The gateway's part in single sign-on. It carries the provider's word to a worker, and can add nothing to it.
import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { askWorker } from '../client/temporal/ask-worker.js';
import type { Backend } from '../client/temporal/backend.js';
import { Scope } from '../domain/access/scopes.js';
import { codeOf, CountersignError, errorOf } from '../domain/base/fault.js';
import { forbid } from '../domain/chain/admission.js';
import { roleOfClaims, SIGN_IN_WORKFLOW, type SignedIn, type SignIn } from '../domain/config/sso.js';
import { principalOfAccount } from '../domain/control/accounts.js';
import { ssoOf, verifyToken } from '../home/provider.js';

const SIGN_IN_MS = 20_000;
const REMEMBERED_TOKENS = 10_000;

export async function signInAtWorker(backend: Backend, asked: SignIn): Promise<{ name: string; expiresAt: string }> {
  const answer = await askWorker<SignedIn>(backend, {
    workflow: SIGN_IN_WORKFLOW,
    name: 'sign-in',
    args: [asked],
    withinMs: SIGN_IN_MS,
  });
  if (!answer)
    throw new CountersignError('unavailable', 'no worker checked the sign-in in time', 'Check that one is running.');
  if ('fault' in answer) throw errorOf(answer.fault);
  return answer;
}

/** By a token's hash. Anyone can complete a workflow by hand, so only its having been asked is kept. */
const admitted = new LRUCache<string, Promise<unknown>>({ max: REMEMBERED_TOKENS });

/** Who holds an access token of the provider's. It must be meant for the gateway, or for this very endpoint. */
export async function holderOfAccessToken(
  backend: Backend,
  token: string,
  endpoint: string,
): Promise<{ name: string; scopes?: string[] }> {
  const sso = ssoOf(backend.config);
  const ours = [sso.publicUrl, `${sso.publicUrl}/`, `${sso.publicUrl}${endpoint}`];
  const { claims } = await verifyToken(sso, token, ours);
  const audience = ours.find((one) => [claims.aud].flat().includes(one)) ?? '';
  const id = hash('sha256', `${backend.control.latest.installation} ${token}`);
  const asking = admitted.get(id) ?? signInAtWorker(backend, { accessToken: token, audience });
  admitted.set(id, asking);
  await asking.catch((error: unknown) => {
    if (codeOf(error) !== 'forbidden') admitted.delete(id);
    throw error;
  });

  const principal = principalOfAccount(await backend.control.read(), { issuer: claims.iss, subject: claims.sub });
  if (!principal || principal.revoked || !roleOfClaims(sso, claims))
    forbid('this account has no role here', 'Ask whoever runs Countersign.');
  const scopes = String(claims.scope)
    .split(' ')
    .filter((scope) => Scope.safeParse(scope).success);
  return { name: principal.name, scopes: scopes.length > 0 ? scopes : undefined };
}
