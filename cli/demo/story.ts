import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { trustOfHome, verifyEvidence, writeEvidence } from '../../client/evidence/file.js';
import type { Verification } from '../../domain/evidence/verify.js';
import { codeOf, errorOf, faultOf } from '../../domain/base/fault.js';
import type { JsonObject } from '../../domain/base/json.js';
import type { ActionState } from '../../domain/chain/records.js';
import type { ActionView } from '../../domain/views/views.js';
import type { Narrator } from './narrator.js';
import type { Running, Stage } from './stage.js';

export const REQUIREMENT = 'demo';
const task = `${REQUIREMENT}/refunds`;
/** Long enough for a slow machine. No step waits longer than it must. */
const wait = '2m';

export interface Ending {
  evidence: Verification;
  /** The ref of an action that is left for the user to decide. */
  waiting: string;
}

const untrue = (message: string): Error => errorOf(faultOf(message));

/** The scenes of the demo. Each checks what really happened, so the demo fails sooner than tell an untrue story. */
export class Story {
  constructor(
    private readonly stage: Stage,
    private readonly narrator: Narrator,
  ) {}

  async tell(): Promise<Ending> {
    const worker = this.stage.run('worker');
    await worker.answer;
    const terms = { assignee: 'agent', scope: ['billing:/refunds', 'site:**'], criteria: ['each is paid once'] };
    const tasks = [{ id: 'refunds', goal: "Refund this week's returns", ...terms }];
    await this.stage.lead.openRequirement({ id: REQUIREMENT, goal: 'Look after our customers', tasks });
    await this.askingNobody();
    await this.approval();
    await this.staleApproval();
    await this.crash(worker);
    return { evidence: await this.evidence(), waiting: (await this.leaveRequest()).ref };
  }

  private leaveRequest(): Promise<ActionView> {
    const page = (days: number): string => `# Returns\n\nWe refund any order within ${days} days.\n`;
    writeFileSync(join(this.stage.home, 'site', 'returns.md'), page(14));
    const request = { tool: 'file.write', target: 'site:returns.md', args: { content: page(30) } };
    return this.stage.agent.act({ task, key: 'returns-page', ...request, wait });
  }

  private async askingNobody(): Promise<void> {
    this.narrator.scene('What the rules allow asks nobody');
    this.expect('succeeded', 'The agent refunds 20', await this.refund('small', { amount: 20, reason: 'damaged' }));
    this.narrator.scene('A warning is advice, and holds nothing');
    this.expect('succeeded', 'The agent refunds 35, and gives no reason', await this.refund('terse', { amount: 35 }));
    this.narrator.scene('Having the tool is not authority');
    const payout = await this.refund('payout', { amount: 50 }, 'billing:/payouts');
    this.expect('denied', 'The agent tries a payout', payout);
  }

  private async approval(): Promise<void> {
    this.narrator.scene('A manager signs the very request');
    const held = await this.refund('big', { amount: 500, reason: 'lost in the post' });
    this.expect('waiting', 'The agent asks to refund 500', held);
    await this.approve(held);
    this.expect('succeeded', 'The manager approves its digest', await this.show(held));
  }

  private async staleApproval(): Promise<void> {
    this.narrator.scene('An approval does not outlive its facts');
    const held = await this.refund('outdated', { amount: 900, reason: 'wrong size' });
    this.expect('waiting', 'The agent asks to refund 900', held);
    await this.stage.lead.reviseTask({ task, goal: 'Refund damaged and lost orders only' });
    this.narrator.aside('While the manager reads it, the lead revises the task.');
    await this.approve(held).catch((error: unknown) => {
      if (codeOf(error) !== 'wrong_state') throw error;
    });
    const after = await this.show(held);
    this.expect('stale', 'The manager approves what they read', after);
    if (after.reason) this.narrator.aside(`stale: ${after.reason}`);
  }

  private async crash(worker: Running): Promise<void> {
    const { billing, manager, run } = this.stage;
    const request = { amount: 80, reason: 'damaged' };
    this.narrator.scene('A lost answer is unknown, and is never sent again unasked');
    const arrived = billing.stallNext();
    const action = await this.refund('crash', request, undefined, '0');
    await Promise.race([arrived, this.show(action)]);
    this.expect('running', 'The agent refunds 80, and billing stalls', await this.show(action, '0'));
    await worker.end('SIGKILL');
    this.narrator.aside(`The worker, process ${worker.pid}, is killed with SIGKILL in mid-call.`);
    await run('worker').answer;
    this.expect('unknown', 'A new worker finds the claim, no outcome', await this.show(action));
    this.expect('unknown', 'The agent asks again', await this.refund('crash', request));

    this.narrator.scene('Settling records a fact; retrying is a second decision');
    const { ref } = action;
    const observed = { ...billing.countOf(ref) };
    const note = "Billing's books show that it dropped the call before paying.";
    await manager.settle({ ref, try: 1, outcome: 'not_run', note, observed });
    this.expect('not_run', 'The manager finds it unpaid, and settles', await this.show(action));
    await manager.retry({ ref, try: 2, wait });
    this.expect('succeeded', 'The manager releases try 2', await this.show(action));
  }

  private async evidence(): Promise<Verification> {
    const { backend, home } = this.stage;
    const file = join(home, 'evidence.jsonl');
    await writeEvidence(backend, REQUIREMENT, file);
    const report = await verifyEvidence(file, trustOfHome(home));
    if (!report.verified) throw untrue(`the demo's evidence does not verify: ${report.problems[0]?.message}`);
    return report;
  }

  private refund(key: string, json: JsonObject, target = 'billing:/refunds', patience = wait): Promise<ActionView> {
    const args = { method: 'POST', json };
    return this.stage.agent.act({ task, key, tool: 'http.request', target, args, wait: patience });
  }

  private async approve({ ref, digest }: ActionView): Promise<void> {
    await this.stage.manager.approve({ ref, digest: digest ?? '', wait });
  }

  private show({ ref }: ActionView, patience = wait): Promise<ActionView> {
    return this.stage.agent.show({ ref, wait: patience });
  }

  private expect(state: ActionState, what: string, action: ActionView): void {
    this.narrator.step(what, action);
    if (action.state !== state)
      throw untrue(`the demo's ${action.ref} is ${action.state}, not ${state}: ${action.reason}`);
  }
}
