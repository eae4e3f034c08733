import { limits } from '../../domain/base/limits.js';
import type { Deadline } from './timer.js';
import { Backoff } from './backoff.js';
import type { Core } from './core.js';
import type { Mailbox } from './mailbox.js';

/** Keeps the say of those whose principal file cannot be read, and gives it its effect once the file can. */
export class UnreadablePrincipals {
  private readonly retry = new Backoff();

  constructor(
    private readonly core: Core,
    private readonly mailbox: Mailbox,
  ) {}

  deadlines(): Deadline[] {
    return this.mailbox.unheard.length > 0 ? [{ at: this.retry.at, label: 'read a principal again' }] : [];
  }

  async run(): Promise<void> {
    const { core, mailbox } = this;
    const waits = (ref: string): boolean => (core.state.actions.get(ref)?.holds.length ?? 0) > 0;
    mailbox.unheard = mailbox.unheard.filter(({ refs }) => refs.some(waits));
    if (mailbox.unheard.length === 0) return this.retry.reset();
    if (!this.retry.due) return;
    const back = await core.local('readable', { names: [...new Set(mailbox.unheard.map(({ name }) => name))] });
    this.retry.putOff(limits.blockedBackoffMaxMs);
    for (const { name, refs, mail } of mailbox.unheard.filter(({ name }) => back.includes(name))) {
      if (mail) mailbox.enqueue({ mail });
      for (const ref of mail ? [] : refs.filter(waits))
        core.apply([{ type: 'action.due', ref, why: `the principal file of ${name} can be read again` }]);
    }
    mailbox.unheard = mailbox.unheard.filter(({ name }) => !back.includes(name));
  }
}
