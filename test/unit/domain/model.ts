import { hash } from 'node:crypto';
import { runningTry } from '../../../domain/chain/action.js';
import { EDITION } from '../../../domain/chain/admission.js';
import { authorize } from '../../../domain/policy/authorize.js';
import { reconcileRequest, traceOf } from '../../../domain/chain/claims.js';
import { Config, policyOf } from '../../../domain/config/config.js';
import { decide } from '../../../domain/chain/decide/index.js';
import { applyJudgement, nextTry } from '../../../domain/chain/decide/judgement.js';
import { reconcile } from '../../../domain/chain/decide/outcomes.js';
import { evolve } from '../../../domain/chain/evolve.js';
import { factsFor } from '../../../domain/chain/chain-facts.js';
import { hashOf, hashWith } from '../../../domain/base/hash.js';
import { initialState } from '../../../domain/chain/state.js';
import { iso } from '../../../domain/base/time.js';
import { isRoutine } from '../../../domain/tools/tools.js';

// As in a worker.
hashWith((data) => hash('sha256', data));

export const PEOPLE = { lead: 'lead', dev: 'agent', qa: 'agent', manager: 'manager', operator: 'operator' };

export function policyWith(config = {}) {
  const roles = {
    agent: { can: ['act'], tools: ['*'] },
    lead: { can: ['plan', 'act'], tools: ['*'] },
    manager: { can: ['plan', 'approve', 'settle', 'retry'] },
    operator: { can: ['settle'] },
  };
  const resources = {
    api: { type: 'http', url: 'http://127.0.0.1' },
    app: { type: 'files', root: '.' },
    repo: { type: 'git', path: '.' },
  };
  return policyOf(
    Config.parse({ version: 1, default: 'allow', resources, ...config, roles: { ...roles, ...config.roles } }),
  );
}

export const peopleOf = (people = PEOPLE) =>
  Object.entries(people).map(([name, role]) => ({ name, role, active: true }));

export function subjectOf(target, more = {}) {
  const preparation = { targets: [target], resolution: {}, observed: {}, commit: {}, read: false, locks: [] };
  return {
    ...preparation,
    ref: 'r/t/k',
    actor: 'dev',
    revision: 1,
    tool: 'http.request',
    args: hashOf({}),
    runBy: 'engine',
    ...more,
  };
}

export const spec = (id, terms = {}) => ({
  id,
  goal: 'work',
  assignee: 'dev',
  scope: ['api:**'],
  criteria: [],
  after: [],
  preferAfter: [],
  ...terms,
});

/** The domain's rules with a store and workers in memory, so that each step of an action can be taken by hand. */
export class Model {
  state = initialState('r');
  clock = Date.UTC(2030, 0, 1);
  events = [];
  /** Released tickets that some worker, perhaps a frozen one, still holds. */
  tickets = [];
  claims = new Map();
  results = new Map();
  /** The tickets that reached the receiver. */
  deliveries = [];

  constructor(config = {}) {
    this.policy = policyWith(config);
    this.command('lead', { type: 'requirement.open', goal: 'work' });
  }

  get now() {
    return iso(this.clock);
  }

  apply(decision) {
    for (const happening of decision) {
      this.events.push({ ...happening, at: this.now });
      evolve(this.state, this.events.at(-1));
      this.onEvent?.(this.events.at(-1));
    }
  }

  /** Applies a command, and returns the code of its refusal, if it was refused. */
  command(by, intent, id = `c${++this.clock}`) {
    const command = { ...intent, version: 1, id, installation: 'i', requirement: 'r', by, at: this.now };
    const { can, scope } = this.policy.roles[PEOPLE[by]];
    const signer = { name: by, role: PEOPLE[by], can, scope, key: by, via: 'key' };
    this.apply(
      decide(
        this.state,
        { command, hash: hashOf(command), signer, archived: [], types: this.policy.resources, edition: EDITION },
        this.now,
        this.reapplying,
      ),
    );
    return this.state.verdicts.get(id)?.fault?.code;
  }

  act(by, task, key, path, more = {}) {
    const target = `api:${path}`;
    return this.command(by, {
      type: 'act',
      actions: [
        { task, key, tool: 'http.request', target, request: hashOf(target), preview: '', runBy: 'engine', ...more },
      ],
    });
  }

  recheck(action) {
    if (runningTry(action) ? !action.ticket || action.withdrawal : !action.due) return;
    if (this.look(action)) return;
    const { ref, actor, target, request, tool, runBy } = action.origin;
    const grounds = { ...factsFor(this.state, action), people: peopleOf() };
    const subject = subjectOf(target, { ref, actor, tool, runBy, revision: grounds.lineage[0].revision });
    const { decision, findings, holds, digest, grants } = authorize({
      policy: this.policy,
      subject,
      args: {},
      grounds,
      now: this.now,
    });
    const receipt = { body: { ref, try: nextTry(action), request, digest, grants }, signature: `s${++this.clock}` };
    const route = { timeoutMs: 1000, observes: false, quiet: isRoutine(subject, holds) };
    this.apply(
      applyJudgement(
        action,
        {
          kind: decision,
          subject,
          digest,
          findings,
          grounds,
          ...{ deny: {}, hold: { holds }, release: { receipt, route } }[decision],
        },
        this.now,
      ),
    );
    if (decision === 'release') this.tickets.push(action.ticket);
  }

  claim(ticket, fence) {
    const name = `${ticket.origin.ref}#${ticket.receipt.body.try}`;
    return !this.claims.has(name) && this.claims.set(name, { ticket, at: this.now, worker: 'w', fence }) && name;
  }

  /** A worker wakes with a ticket. It sends only if it wins the claim. */
  send(ticket) {
    if (this.claim(ticket)) this.deliveries.push(ticket);
  }

  answer(ticket, state) {
    const name = `${ticket.origin.ref}#${ticket.receipt.body.try}`;
    if (!this.results.has(name))
      this.results.set(name, { outcome: { state, by: 'engine', verified: true, at: this.now } });
  }

  /** Says whether the store held anything new. */
  look(action) {
    const before = this.events.length;
    const { ref, from, known, fence } = reconcileRequest(action);
    if (fence) this.claim(fence.ticket, fence.ending);
    for (let number = from; this.claims.has(`${ref}#${number}`); number++) {
      const trace = traceOf(this.claims.get(`${ref}#${number}`), this.results.get(`${ref}#${number}`));
      this.apply(
        reconcile(
          this.state,
          { ...trace, ticket: known.includes(trace.ticket.receipt.signature) ? undefined : trace.ticket },
          false,
          this.now,
        ),
      );
    }
    return this.events.length > before;
  }

  /** Asks for an action and takes it as far as it goes. */
  run(by, task, key, path, outcome = 'succeeded') {
    this.act(by, task, key, path);
    const action = this.state.actions.get(`r/${task}/${key}`);
    this.recheck(action);
    if (action.ticket) {
      this.send(action.ticket);
      this.answer(action.ticket, outcome);
      this.look(action);
    }
    return action;
  }
}
