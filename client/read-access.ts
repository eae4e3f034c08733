import { policyOf } from '../domain/config/config.js';
import { CountersignError, errorOf, faultOf } from '../domain/base/fault.js';
import { isObject } from '../domain/base/json.js';
import { roleNamed } from '../domain/policy/policy.js';
import { parseRef } from '../domain/base/refs.js';
import { readableTasks, readsAll, readsDeniedSubject, tasksInHand, type Reader } from '../domain/access/read-access.js';
import type { ActionView, RequirementView, SubjectView, TaskView } from '../domain/views/views.js';
import { findPrincipal } from '../domain/control/principals.js';
import type { Backend } from './temporal/session.js';

interface Share {
  owns: boolean;
  inHand: Set<string>;
  readable: Set<string>;
}

/** One principal's read access during one call. Their own actions, which most calls are about, need nothing looked up. */
export class ReadAccess {
  private readonly shares = new Map<string, Promise<Share>>();
  private known?: Reader;

  constructor(
    readonly backend: Backend,
    private readonly name: string,
    /** Reads an action whole, to tell whose it is. */
    readonly show: (ref: string) => Promise<ActionView>,
  ) {}

  get reader(): Reader {
    try {
      return (this.known ??= {
        name: this.name,
        role: roleNamed(policyOf(this.backend.config), findPrincipal(this.backend.control.latest, this.name)?.role),
      });
    } catch (error) {
      // A broken configuration is not the caller's mistake.
      throw errorOf({ ...faultOf(error), code: 'unavailable' });
    }
  }

  get all(): boolean {
    return readsAll(this.reader.role);
  }

  refuse(what: string): never {
    const help = 'A token reads the work of its own principal and the tasks that they own. Ask a manager.';
    throw new CountersignError('forbidden', `${this.name} may not read ${what}`, help);
  }

  share(id: string): Promise<Share> {
    const read = async (): Promise<Share> => {
      const reading = await (await this.backend.chains()).read(id, { tasks: 'all' });
      const plan = { owner: reading?.requirement?.owner ?? '', tasks: reading?.tasks ?? [] };
      const { name } = this;
      return { owns: plan.owner === name, inHand: tasksInHand(name, plan), readable: readableTasks(name, plan) };
    };
    const share = this.shares.get(id) ?? read();
    this.shares.set(id, share);
    return share;
  }

  async has(ref: string, among: 'inHand' | 'readable'): Promise<boolean> {
    const { requirement, task } = parseRef(ref);
    return this.all || (await this.share(requirement))[among].has(task);
  }

  async takesPart(id: string): Promise<boolean> {
    const share = this.all ? undefined : await this.share(id);
    return !share || share.owns || share.inHand.size > 0;
  }

  async reads({ ref, actor }: Pick<ActionView, 'ref' | 'actor'>): Promise<boolean> {
    return actor === this.name || this.has(ref, 'inHand');
  }

  hides(action: Pick<ActionView, 'state' | 'actor'>): boolean {
    return action.state === 'denied' && !readsDeniedSubject(this.reader, action.actor);
  }

  async action(action: ActionView | SubjectView): Promise<ActionView | undefined> {
    if (!(await this.reads(action))) return undefined;
    if (!this.hides(action)) return action;
    const { subject, details, ...rest } = action as SubjectView;
    return { ...rest, digest: null };
  }

  async task(task: TaskView): Promise<TaskView | undefined> {
    const own = task.assignee === this.name || task.owner === this.name;
    if (!own && !(await this.has(task.ref, 'readable'))) return undefined;
    return { ...task, actions: own ? task.actions : await this.each(task.actions) };
  }

  async requirement(view: RequirementView): Promise<RequirementView> {
    if (view.owner === this.name || this.all) return view;
    if (!(await this.takesPart(view.id))) this.refuse(view.id);
    return { ...view, tasks: await this.each(view.tasks), grants: await this.grants(view.grants) };
  }

  grants(grants: RequirementView['grants']): Promise<RequirementView['grants']> {
    return this.keep(grants, ({ requirement, task }) => this.has(`${requirement}/${task}`, 'inHand'));
  }

  /** An action or a task as it may be read, if it may be. Anything else is left as it is. */
  async one<T>(item: T): Promise<T | undefined> {
    if (kindOf(item) === 'action') return (await this.action(item as ActionView)) as T | undefined;
    return kindOf(item) === 'task' ? ((await this.task(item as TaskView)) as T | undefined) : item;
  }

  /** One at a time, since each may ask a chain, and no further than `limit` needs. */
  async keep<T>(items: T[], may: (item: T) => Promise<boolean>, limit = Infinity): Promise<T[]> {
    const kept: T[] = [];
    for (const item of items) if (kept.length < limit && (await may(item))) kept.push(item);
    return kept;
  }

  async each<T>(items: T[]): Promise<T[]> {
    const seen: T[] = [];
    for (const item of items) {
      const shown = await this.one(item);
      if (shown !== undefined) seen.push(shown);
    }
    return seen;
  }
}

const kindOf = (value: unknown): unknown => (isObject(value) ? value.kind : undefined);
