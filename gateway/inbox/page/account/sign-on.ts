// Signing in at the company's provider, which takes the browser away from this page and back.
import { CountersignError } from '../../../../domain/base/fault.js';
import { call } from '../api/api.js';
import { type Identity, loadIdentity, newKey, saveIdentity } from '../api/identity.js';

const PENDING = '#signing-on';

export async function leaveForProvider(): Promise<void> {
  const key = await newKey();
  const { url, ...flow } = await call<{ url: string }>('POST', 'sso/start', { key: key.publicKey });
  await saveIdentity({ name: '', installation: '', ...key }, PENDING);
  sessionStorage.setItem(PENDING, JSON.stringify({ ...flow, view: location.hash }));
  location.assign(url);
}

export const isBackFromProvider = (): boolean => new URLSearchParams(location.search).has('state');

/** It ends at the view that the person first asked for. */
export async function finishSignOn(label: string): Promise<Identity> {
  const { view = '', ...flow } = JSON.parse(sessionStorage.getItem(PENDING) ?? '{}') as {
    view?: string;
    state?: string;
  };
  const query = location.search;
  history.replaceState(null, '', location.pathname + view);
  sessionStorage.removeItem(PENDING);
  const key = await loadIdentity(PENDING);
  if (!key || !flow.state) throw new CountersignError('forbidden', 'this sign-in did not begin here', 'Try again.');
  const identity = {
    ...key,
    ...(await call<Pick<Identity, 'name' | 'installation'>>('POST', 'sso/finish', {
      ...flow,
      key: key.publicKey,
      label,
      query,
    })),
  };
  await saveIdentity(identity);
  await saveIdentity(undefined, PENDING);
  return identity;
}
