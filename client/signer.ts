import { Command, type Intent, type Signed } from '../domain/chain/commands.js';
import { commands } from '../domain/chain/decide/index.js';
import { CountersignError } from '../domain/base/fault.js';
import { newId } from '../domain/base/ids.js';
import { Ref } from '../domain/base/names.js';
import type { Capability } from '../domain/policy/policy.js';
import { parseRef } from '../domain/base/refs.js';
import { iso } from '../domain/base/time.js';
import { validate } from '../domain/base/validate.js';
import { readInstallation } from '../home/installation.js';
import { listPrincipals, localKey, principalNamed, unreadablePrincipals } from '../home/principals.js';
import { sign, type SigningKey } from '../home/signatures.js';

/** Who signs, and with what. The gateway signs for a token's principal with its own key, and says so in `via`. */
export interface Signatory {
  name: string;
  key: SigningKey;
  via?: 'gateway';
}

/** Finds the signatory for a command that takes one of these capabilities. */
export type Signer = (needs: Capability[]) => Promise<Signatory>;

/** Signs with the home's key for `as`, or else with the only key there that could. With no needs, any key will do. */
export function localSigner(home: string, as: string | undefined): Signer {
  return async (needs) => {
    readInstallation(home);
    const name = as ?? (await onlyCandidate(home, needs));
    const key = localKey(home, name);
    if (key) return { name, key };
    principalNamed(home, name);
    throw new CountersignError('forbidden', `${home} holds no private key for ${name}`, 'Sign where that key is kept.');
  };
}

async function onlyCandidate(home: string, needs: Capability[]): Promise<string> {
  let candidates = listPrincipals(home).filter(({ name, revokedAt }) => !revokedAt && localKey(home, name));
  if (candidates.length > 1 && needs.length > 0) {
    const { roles } = (await import('../home/config.js')).readConfig(home);
    candidates = candidates.filter(
      ({ role }) => Object.hasOwn(roles, role) && roles[role]?.can.some((can) => needs.includes(can)),
    );
  }
  // Whoever was meant may be the one who cannot be read, and nobody else must sign in their place.
  const unreadable = needs.length > 0 || candidates.length === 0 ? unreadablePrincipals(home) : [];
  const { fault } = unreadable.find(({ name }) => localKey(home, name)) ?? {};
  if (fault) throw new CountersignError(fault.code, fault.message, `${fault.help} Or sign as another, with --as NAME.`);
  const [first, second] = candidates;
  if (first && (!second || needs.length === 0)) return first.name;
  if (!first) {
    const whose = needs.length > 0 ? ` of a principal who can ${needs.join(' or ')}` : '';
    throw new CountersignError(
      'forbidden',
      `${home} holds no key${whose}`,
      'Add one with: countersign principal add NAME --role ROLE',
    );
  }
  const names = candidates.map(({ name }) => name).join(', ');
  throw new CountersignError(
    'invalid_input',
    `several keys could sign this: ${names}`,
    'Say which, with --as NAME or COUNTERSIGN_AS.',
  );
}

export async function signCommand(
  home: string,
  signer: Signer,
  requirement: string,
  intent: Intent,
): Promise<Signed<Command>> {
  const { name: by, key, via } = await signer(commands[intent.type].by);
  const heading = {
    version: 1,
    id: newId(),
    installation: readInstallation(home).id,
    requirement,
    by,
    via,
    at: iso(Date.now()),
  } as const;
  return sign({ ...intent, ...heading }, key);
}

/** Signs a command about one action, checked as the chain will check it, for someone else to deliver. */
export async function signForRef(
  home: string,
  as: string | undefined,
  ref: string,
  intent: Intent,
): Promise<Signed<Command>> {
  const command = await signCommand(home, localSigner(home, as), parseRef(validate(Ref, ref)).requirement, intent);
  validate(Command, command.body);
  return command;
}
