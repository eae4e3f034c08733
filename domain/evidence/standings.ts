import type { Event } from '../chain/events.js';
import type { ControlState } from '../control/state.js';
import { findPrincipal, standingAt } from '../control/principals.js';
import type { EvidenceProblem } from './lines.js';

/** Someone whose approval or grant released tries, in one role. */
export interface Approver {
  name: string;
  role: string;
  receipts: number;
  /** The control log shows that they held the role at each. It cannot always, for what release 0.1.0 did before it. */
  confirmed: boolean;
}

interface Claim extends Omit<Approver, 'confirmed'> {
  when: { position: number } | { at: string };
  line: number;
}

/** Gathers what journals say of people, to hold it against the control log. */
export class Standings {
  private readonly claims = new Map<string, Claim>();
  private readonly keys = new Map<string, { name: string; key: string; via: string; at: string; line: number }>();

  note(event: Event, line: number): void {
    if (event.type === 'command.received') {
      const { by: name, key, via, at } = event;
      this.keys.set(`${name} ${key}`, { name, key, via, at, line });
    }
    if (event.type !== 'try.released') return;
    const { receipt, grounds } = event.ticket;
    const { approvals, grants, control: position, issuedAt: at } = receipt.body;
    const givers = [...approvals, ...grounds.grants.filter(({ id }) => grants.includes(id))].map(({ by }) => by);
    for (const { name, role } of grounds.people.filter((person) => givers.includes(person.name))) {
      const when = position === undefined ? { at } : { position };
      const id = JSON.stringify([name, role, when]);
      this.claims.set(id, { name, role, when, line, receipts: (this.claims.get(id)?.receipts ?? 0) + 1 });
    }
  }

  /** `began` is when the log's first entry was written. */
  against(state: ControlState, began: string): { approvers: Approver[]; problems: EvidenceProblem[] } {
    const approvers = new Map<string, Approver>();
    const problems: EvidenceProblem[] = [];
    const contradict = (line: number, message: string): number =>
      problems.push({ line, kind: 'contradictory', message });
    for (const { name, role, when, line, receipts } of this.claims.values()) {
      const standing = standingAt(state, name, when);
      const held = standing?.active === true && standing.role === role;
      if (!held && ('position' in when || when.at >= began))
        contradict(line, `by the control log, ${name} did not hold the role ${role} at this receipt`);
      const before = approvers.get(`${name} ${role}`) ?? { name, role, receipts: 0, confirmed: true };
      approvers.set(`${name} ${role}`, {
        name,
        role,
        receipts: before.receipts + receipts,
        confirmed: before.confirmed && held,
      });
    }
    for (const { name, key, via, at, line } of this.keys.values()) {
      const isTheirs =
        via === 'gateway' ? key === state.gatewayKey : findPrincipal(state, name)?.keys.some((one) => one.key === key);
      if (!isTheirs && at >= began)
        contradict(line, `by the control log, the key that signed this was never ${name}'s`);
    }
    return { approvers: [...approvers.values()].sort((a, b) => a.name.localeCompare(b.name)), problems };
  }
}
