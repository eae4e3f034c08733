import { authorize } from './authorize.js';
import { policyOf, type Config } from '../config/config.js';
import type { Event } from '../chain/events.js';
import { HeldContent, type EvidenceRecord } from '../evidence/format.js';
import { CountersignError } from '../base/fault.js';
import { canonical } from '../base/hash.js';
import { stanceOf, unseenSubject, type Stance } from './cases.js';
import type { Policy } from './policy.js';
import type { Origin, Ticket } from '../chain/records.js';
import { normalizeAs, normalizeRequest, type RawRequest } from '../tools/request.js';
import type { Details, Subject } from '../tools/subject.js';

export interface Difference extends Pick<Origin, 'ref' | 'actor' | 'tool' | 'target'> {
  was: Stance;
  /** `refused` when the request no longer makes sense, as when its resource is gone. */
  now: Stance | { decision: 'refused'; rules: []; reason: string };
}

type Decided = Pick<Ticket, 'findings' | 'grounds'> & { subject?: Subject; policy: string; at: string };

const essence = ({ decision, approvers, roles }: Stance): string => canonical([decision, approvers, roles]);

/** Decides each action of an export again, on the facts of its first recheck, under another configuration. */
export class Replay {
  decisions = 0;
  readonly differences: Difference[] = [];
  private readonly content = new HeldContent();
  private readonly undecided = new Map<string, { origin: Origin; raw: RawRequest }>();
  private readonly policy: Policy;
  private depth = 0;

  constructor(private readonly config: Config) {
    this.policy = policyOf(config);
  }

  take(record: EvidenceRecord): void {
    if (record.type === 'content') this.content.add(record);
    else if (record.type === 'forget') this.content.forget();
    else if (record.type === 'branch') this.depth += 1;
    else if (record.type === 'branch-end') this.depth -= 1;
    else if (record.type === 'entry' && this.depth === 0) this.follow(record.event);
  }

  private follow(event: Event): void {
    switch (event.type) {
      case 'action.requested':
      case 'action.adopted':
        return void this.undecided.set(event.ref, { origin: event.origin, raw: this.content.requestOf(event.origin) });
      case 'action.refused':
      case 'action.ended':
        return void this.undecided.delete(event.ref);
      case 'action.judged':
      case 'action.held':
        return this.decide(event.ref, event);
      case 'try.released': {
        const { policy, issuedAt: at } = event.ticket.receipt.body;
        return this.decide(event.ref, { ...event.ticket, policy, at });
      }
      default:
    }
  }

  private decide(ref: string, decided: Decided): void {
    const { origin, raw } = this.undecided.get(ref) ?? {};
    if (!origin || !raw) return;
    this.undecided.delete(ref);
    this.decisions += 1;

    const request = normalizeAs(raw);
    // A denial from the hard facts alone was reached without a look at the target.
    const { grounds, at, findings, subject = unseenSubject(this.config, request, origin) } = decided;
    const details = subject.details ? this.content.get<Details>(subject.details) : undefined;
    const under = (policy: Policy) => authorize({ policy, subject, args: request.args, details, grounds, now: at });
    const was = stanceOf({ findings, holds: under(this.content.get(decided.policy)).holds });
    const { actor, tool, target } = origin;
    try {
      normalizeRequest(raw, this.policy.resources);
      const now = stanceOf(under(this.policy));
      if (essence(was) !== essence(now)) this.differences.push({ ref, actor, tool, target, was, now });
    } catch (error) {
      if (!(error instanceof CountersignError)) throw error;
      this.differences.push({
        ref,
        actor,
        tool,
        target,
        was,
        now: { decision: 'refused', rules: [], reason: error.message },
      });
    }
  }
}
