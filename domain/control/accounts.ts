import { Id } from '../base/names.js';
import { later } from '../base/time.js';
import { Change } from './entry.js';
import { activePrincipal, findPrincipal } from './principals.js';
import type { ControlState, Principal } from './state.js';

// The principals that stand for accounts at the company's provider.

export interface Account {
  issuer: string;
  subject: string;
  /** What the provider calls them. It only suggests a name. */
  called: string;
  role: string;
  /** When the provider said so. */
  at: string;
}

const NAME_CHARS = 40;

export function principalOfAccount(
  state: ControlState,
  { issuer, subject }: Pick<Account, 'issuer' | 'subject'>,
): Principal | undefined {
  return Object.values(state.principals).find(
    ({ account }) => account?.issuer === issuer && account.subject === subject,
  );
}

/** The account's principal, and what brings that up to date. No account ever takes over a name that is in use. */
export function admitAccount(
  state: ControlState,
  { issuer, subject, called, role, at }: Account,
): { name: string; changes: Change[] } {
  const known = principalOfAccount(state, { issuer, subject });
  if (known) {
    const { name, roles } = activePrincipal(state, known.name);
    // The provider's clock counts whole seconds.
    const isNews = role !== known.role && later(at, 1000) > (roles.at(-1)?.since.at ?? '');
    return { name, changes: isNews ? [{ kind: 'principal.role', name, role }] : [] };
  }
  const plain = called
    .normalize('NFKD')
    .replace(/@.*|\p{M}/gu, '')
    .replace(/[^\w.-]+/g, '-')
    .slice(0, NAME_CHARS)
    .toLowerCase();
  const first = Id.safeParse(plain).success && plain !== 'engine' ? plain : 'user';
  let name = first;
  for (let count = 2; findPrincipal(state, name); count++) name = `${first}-${count}`;
  return {
    name,
    changes: [
      { kind: 'principal.add', name, role, keys: [] },
      { kind: 'sso.link', name, issuer, subject },
    ],
  };
}
