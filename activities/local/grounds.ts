import type { Command, Signed } from '../../domain/chain/commands.js';
import type { Fault } from '../../domain/base/fault.js';
import { canonical } from '../../domain/base/hash.js';
import type { Policy } from '../../domain/policy/policy.js';
import type { ChainFacts, Grounds, Origin } from '../../domain/chain/records.js';
import { standingOf, type Standing } from '../../home/principals.js';
import { signerAs } from './authenticate.js';
import type { Engine, Frame } from '../engine.js';

/**
 * Checks a chain's facts against the signatures and the people as they are now. It takes nothing on the chain's word
 * that a key can prove, so whoever can rewrite a history still cannot forge an approval. One serves one recheck local
 * activity.
 */
export class GroundsVerifier {
  private readonly commands = new Map<string, Promise<Command | undefined>>();
  private readonly principals = new Map<string, Standing>();

  constructor(
    private readonly engine: Engine,
    private readonly frame: Frame,
    private readonly policy: Policy,
  ) {}

  /**
   * The say of someone who cannot be read counts for nothing meanwhile. Nothing is judged without its actor and owners.
   */
  async groundsFor(
    origin: Origin,
    facts: ChainFacts,
  ): Promise<{ grounds: Grounds; unread: string[] } | { fault: Fault }> {
    const owners = facts.lineage.map(({ owner }) => owner);
    const absent = [origin.actor, ...owners].map((name) => this.principal(name)).find((found) => 'fault' in found);
    if (absent) return { fault: absent.fault };
    const approvals = await this.those(facts.approvals, ({ digest, at }, command) => {
      const named =
        command.type === 'approve' && command.approvals.some((one) => one.ref === origin.ref && one.digest === digest);
      return named && command.at === at;
    });
    const grants = await this.those(
      facts.grants,
      ({ by, command: hash, ...terms }, command) =>
        command.type === 'grant.give' && canonical(command.grant) === canonical(terms),
    );
    const others = [...new Set([...owners, ...[...approvals, ...grants].map(({ by }) => by)])];
    const actor = this.person(origin.actor);
    const people = [
      { ...actor, active: actor.active && (await this.standing(origin.command)) !== undefined },
      ...others.filter((name) => name !== origin.actor).map((name) => this.person(name)),
    ];
    const unread = others.filter((name) => this.principal(name).state === 'unreadable');
    return { grounds: { ...facts, approvals, grants, people }, unread };
  }

  private async those<T extends { by: string; command: string }>(
    claims: T[],
    says: (claim: T, command: Command) => boolean,
  ): Promise<T[]> {
    const commands = await Promise.all(claims.map((claim) => this.standing(claim.command)));
    return claims.filter((claim, index) => {
      const command = commands[index];
      return command?.by === claim.by && !command.via && says(claim, command);
    });
  }

  /**
   * A stored command of this chain, if its signature is by a key that still stands. One whose signer cannot be read is
   * kept for a later recheck: they are not active in this one.
   */
  private standing(hash: string): Promise<Command | undefined> {
    const verify = async (): Promise<Command | undefined> => {
      const command = await this.engine.ledger.content.getShared<Signed<Command>>(hash);
      const signer = this.principal(command.body.by);
      const stands =
        signer.state === 'active'
          ? typeof signerAs(signer.principal, this.engine.home, this.policy, command) !== 'string'
          : signer.state === 'unreadable';
      return stands && command.body.requirement === this.frame.requirement ? command.body : undefined;
    };
    const command = this.commands.get(hash) ?? verify();
    this.commands.set(hash, command);
    return command;
  }

  /** Read once, so that a file that comes or goes within a local activity cannot pass for a revocation. */
  private principal(name: string): Standing {
    const found = this.principals.get(name) ?? standingOf(this.engine.home, name);
    this.principals.set(name, found);
    return found;
  }

  private person(name: string): Grounds['people'][number] {
    const found = this.principal(name);
    return { name, role: ('principal' in found && found.principal?.role) || '', active: found.state === 'active' };
  }
}
