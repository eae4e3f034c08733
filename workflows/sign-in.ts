import { proxyActivities } from '@temporalio/workflow';
import type { signInActivities } from '../activities/remote/sign-in.js';
import type { SignedIn, SignIn } from '../domain/config/sso.js';

/** Has a worker, which holds the engine's key, admit someone whom the company's provider vouches for. */
export function signIn(asked: SignIn): Promise<SignedIn> {
  return proxyActivities<ReturnType<typeof signInActivities>>({ startToCloseTimeout: '15s' }).signIn(asked);
}
