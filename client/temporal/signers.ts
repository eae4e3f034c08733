import type { Command, Signed } from '../../domain/chain/commands.js';
import type { Action } from '../../domain/chain/records.js';
import { findPrincipal } from '../../domain/control/principals.js';
import type { SignerStanding } from '../../domain/views/lapsed.js';
import { type ActionView, actionViewWith } from '../../domain/views/views.js';
import { signedBy } from '../../home/signatures.js';
import type { Backend } from './backend.js';

/** A recheck counts an approval or a grant only while the key that signed it stands. Gives nothing for a stranger. */
export async function signerStanding(
  backend: Backend,
  { by, command }: { by: string; command: string },
): Promise<SignerStanding | undefined> {
  const signer = findPrincipal(await backend.control.read(), by);
  if (!signer) return undefined;
  if (signer.revoked) return { voided: `${by} has been revoked` };
  const ended = signer.keys.filter(({ revoked }) => revoked).map(({ key }) => key);
  if (ended.length > 0 && signedBy(await (await backend.ledger()).content.get<Signed<Command>>(command), ended)) {
    return { voided: `the browser or key with which ${by} gave it is signed out` };
  }
  return { role: signer.role, can: backend.config.roles[signer.role]?.can ?? [] };
}

/** An action's view, with each approval that it waits on judged by how its signer stands now. */
export async function viewWithSigners(backend: Backend, action: Action): Promise<ActionView> {
  const given = action.holds.length > 0 ? [...action.approvals, ...(action.droppedApprovals ?? [])] : [];
  const signers = await Promise.all(
    // An action must stay readable while the configuration is broken.
    given.map(async (one) => [one.command, await signerStanding(backend, one).catch(() => undefined)] as const),
  );
  return actionViewWith(action, new Map(signers));
}
