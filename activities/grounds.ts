import type { Command, Signed } from '../domain/commands.js';
import { canonical } from '../domain/hash.js';
import type { Policy } from '../domain/policy.js';
import type { Facts, Grounds, Origin } from '../domain/records.js';
import { findPrincipal } from '../home/principals.js';
import { signerOf } from './authenticate.js';
import type { Engine, Frame } from './engine.js';

/**
 * Checks a chain's facts against the signatures and the people as they are now. It takes nothing on the chain's word
 * that a key can prove, so whoever can rewrite a history still cannot forge an approval. One serves one recheck step.
 */
export class Witness {
  private readonly commands = new Map<string, Promise<Command | undefined>>();
  private readonly people = new Map<string, Grounds['people'][number]>();

  constructor(
    private readonly engine: Engine,
    private readonly frame: Frame,
    private readonly policy: Policy,
  ) {}

  async groundsFor(origin: Origin, facts: Facts): Promise<Grounds> {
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
    const others = [...facts.lineage.map(({ owner }) => owner), ...[...approvals, ...grants].map(({ by }) => by)];
    const actor = this.person(origin.actor);
    const people = [
      { ...actor, active: actor.active && (await this.standing(origin.command)) !== undefined },
      ...[...new Set(others)].filter((name) => name !== origin.actor).map((name) => this.person(name)),
    ];
    return { ...facts, approvals, grants, people };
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

  /** A stored command of this chain, if its signature is by a key that still stands. */
  private standing(hash: string): Promise<Command | undefined> {
    const verify = async (): Promise<Command | undefined> => {
      const command = await this.engine.ledger.content.getShared<Signed<Command>>(hash);
      const stands = typeof signerOf(this.engine.home, this.policy, command) !== 'string';
      return stands && command.body.requirement === this.frame.requirement ? command.body : undefined;
    };
    const command = this.commands.get(hash) ?? verify();
    this.commands.set(hash, command);
    return command;
  }

  private person(name: string): Grounds['people'][number] {
    let person = this.people.get(name);
    if (!person) {
      const principal = findPrincipal(this.engine.home, name);
      person = { name, role: principal?.role ?? '', active: principal !== undefined && !principal.revokedAt };
      this.people.set(name, person);
    }
    return person;
  }
}
