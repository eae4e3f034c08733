// Revokes a manager and pushes a rule while the faults go on, with requests just before and just after each.
import { signForRef } from '../../dist/client/signer.js';
import { pushConfig } from '../../dist/home/config-push.js';
import { configPath } from '../../dist/home/location.js';
import { addPrincipal, revokePrincipal } from '../../dist/home/principals.js';

export const GOVERNED = 'governed';
const TASK = `${GOVERNED}/t`;

export class Governor {
  /** Each has the path that it closed, its place in the log, and the refs that needed it only after it had returned. */
  withdrawals = [];
  #denials = [];

  constructor(installation, config) {
    Object.assign(this, { installation, config, control: installation.backend.control });
  }

  async push() {
    const held = { id: 'governed', target: `api:/${GOVERNED}/held/**`, decision: 'approval' };
    this.installation.configure({ ...this.config, rules: [...this.config.rules, held, ...this.#denials] });
    return (await pushConfig(this.control, configPath(this.installation.home))).pushed.position;
  }

  /** One that is still under way is enough. A fault may cost it any call. */
  begin(round) {
    this.busy ??= Promise.allSettled([this.#revoke(round), this.#deny(round)]).then(() => (this.busy = undefined));
  }

  #ask(path, key) {
    const args = { method: 'POST', json: { key, answer: 200, afterMs: 0 } };
    return this.installation
      .as('agent')
      .act({ task: TASK, key, tool: 'http.request', target: `api:${path}`, args, wait: '0' });
  }

  async #revoke(round) {
    const { installation, control } = this;
    const [name, path] = [`leaver-${round}`, `/${GOVERNED}/held/${round}`];
    await addPrincipal(control, name, 'manager');
    const [racing, late] = await Promise.all(['racing', 'late'].map((key) => this.#ask(path, `${key}-${round}`)));
    const approval = ({ ref, digest }) =>
      signForRef(control, name, ref, { type: 'approve', approvals: [{ ref, digest }] });
    const signal = async (command) => (await installation.workflow(GOVERNED)).signal('approve', command);
    const [first, second] = [await approval(racing), await approval(late)];
    await installation
      .as(name)
      .giveGrant({ task: TASK, tool: '*', target: `api:${path}/granted`, until: '1h', count: 1 });
    const [{ revoked }] = await Promise.all([revokePrincipal(control, name), signal(first).catch(() => undefined)]);
    this.withdrawals.push({ path, position: revoked.position, after: [late.ref, `${TASK}/granted-${round}`] });
    await Promise.all([signal(second), this.#ask(`${path}/granted`, `granted-${round}`)]);
  }

  async #deny(round) {
    const path = `/${GOVERNED}/closed/${round}`;
    this.#denials.push({ id: `closed-${round}`, target: `api:${path}`, decision: 'deny' });
    const racing = this.#ask(path, `before-${round}`).catch(() => undefined);
    this.withdrawals.push({ path, position: await this.push(), after: [`${TASK}/after-${round}`] });
    await Promise.all([racing, this.#ask(path, `after-${round}`)]);
  }
}
