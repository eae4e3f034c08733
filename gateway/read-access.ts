import type { Transport } from '../client/client.js';
import type { Backend } from '../client/temporal/session.js';
import type { Checked, Output, VerbName } from '../client/verbs/verbs.js';
import { policyOf } from '../domain/config/config.js';
import { CountersignError, errorOf, faultOf } from '../domain/base/fault.js';
import { isObject } from '../domain/base/json.js';
import { roleNamed } from '../domain/policy/policy.js';
import { parseRef } from '../domain/base/refs.js';
import { readsAll, readsDeniedSubject, tasksInHand, readableTasks, type Reader } from '../domain/access/read-access.js';
import type { ActionView, RequirementView, SubjectView, TaskView } from '../domain/views/views.js';
import { readConfig } from '../home/config.js';
import { findPrincipal } from '../home/principals.js';

interface Share {
  owns: boolean;
  inHand: Set<string>;
  readable: Set<string>;
}

/** One principal's read access during one call. Their own actions, which most calls are about, need nothing looked up. */
class ReadAccess {
  private readonly shares = new Map<string, Promise<Share>>();
  private known?: Reader;

  constructor(
    private readonly backend: Backend,
    private readonly name: string,
  ) {}

  get reader(): Reader {
    const { home } = this.backend;
    try {
      return (this.known ??= {
        name: this.name,
        role: roleNamed(policyOf(readConfig(home)), findPrincipal(home, this.name)?.role),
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
    return keep(grants, ({ requirement, task }) => this.has(`${requirement}/${task}`, 'inHand'));
  }

  /** An action or a task as it may be read, if it may be. Anything else is left as it is. */
  async one<T>(item: T): Promise<T | undefined> {
    if (kindOf(item) === 'action') return (await this.action(item as ActionView)) as T | undefined;
    return kindOf(item) === 'task' ? ((await this.task(item as TaskView)) as T | undefined) : item;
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

/** One at a time, since each may ask a chain, and no further than `limit` needs. */
async function keep<T>(items: T[], may: (item: T) => Promise<boolean>, limit = Infinity): Promise<T[]> {
  const kept: T[] = [];
  for (const item of items) if (kept.length < limit && (await may(item))) kept.push(item);
  return kept;
}

type Rule<V extends VerbName> = (access: ReadAccess, call: Transport, input: Checked<V>, verb: V) => Promise<Output<V>>;

/** For answers that are an action, a task or a list of them. The chain decides who may give the command itself. */
async function byAnswer<V extends VerbName>(...[access, call, input, verb]: Parameters<Rule<V>>): Promise<Output<V>> {
  const answer = await call(verb, input);
  if (Array.isArray(answer)) return (await access.each<unknown>(answer)) as Output<V>;
  return (await access.one(answer)) ?? access.refuse((answer as { ref: string }).ref);
}

/** For every other verb. Its answer may hold anything, so the caller must be free to read all of what it names. */
async function byInput<V extends VerbName>(...[access, call, input, verb]: Parameters<Rule<V>>): Promise<Output<V>> {
  const { ref, task, id } = input as Record<string, unknown>;
  if (access.all) return call(verb, input);
  if (typeof ref === 'string') {
    const action = await call('show', { ref, wait: '0', until: 'person' });
    if (!(await access.reads(action))) access.refuse(ref);
    if (access.hides(action)) access.refuse(`the subject of ${ref}, which was denied`);
  } else {
    const whole = typeof task === 'string' ? parseRef(task).requirement : id;
    if (typeof whole !== 'string') return access.refuse(`what ${verb} answers`);
    if (access.reader.role.scope || !(await access.share(whole)).owns) access.refuse(`all of ${whole}`);
  }
  return call(verb, input);
}

const asItIs = <V extends VerbName>(...[, call, input, verb]: Parameters<Rule<V>>): Promise<Output<V>> =>
  call(verb, input);

const rules: { [V in VerbName]?: Rule<V> } = {
  ...{ act: byAnswer, actAll: byAnswer, show: byAnswer, inspect: byAnswer, cancel: byAnswer, finish: byAnswer },
  ...{ abandon: byAnswer, reject: byAnswer, settle: byAnswer, showTask: byAnswer, readyTasks: byAnswer },
  ...{ addTask: byAnswer, reviseTask: byAnswer, cancelTask: byAnswer, startTask: byAnswer, reportTask: byAnswer },
  ...{ acceptTask: byAnswer, reworkTask: byAnswer, askOwner: byAnswer, answerQuestion: byAnswer },
  ...{ revokeGrant: asItIs, pause: asItIs, resume: asItIs },
  openRequirement: async (access, call, input, verb) => access.requirement(await call(verb, input)),
  closeRequirement: async (access, call, input, verb) => access.requirement(await call(verb, input)),
  showRequirement: async (access, call, input, verb) => access.requirement(await call(verb, input)),
  listRequirements: async (access, call, input, verb) =>
    access.all ? call(verb, input) : keep(await call(verb, {}), ({ id }) => access.takesPart(id), input.limit),
  inbox: async (access, call, input, verb) =>
    access.all ? call(verb, input) : (await access.each(await call(verb, {}))).slice(0, input.limit),
  listGrants: async (access, call, input, verb) => access.grants(await call(verb, input)),
  listActions: async (access, call, { limit, ...filter }, verb) =>
    keep(await call(verb, filter), (action) => access.reads(action), limit),
  async explain(access, call, input, verb) {
    if (access.all) return call(verb, input);
    const action = await call('show', { ...input, wait: '0', until: 'person' });
    if (!(await access.reads(action))) access.refuse(input.ref);
    const story = await call(verb, input);
    const hidden = access.hides({ ...action, state: story.state });
    return { ...story, rows: story.rows.filter(({ kind }) => !hidden || kind !== 'subject') };
  },
  async take(access, call, input, verb) {
    const { action, receipt } = await call(verb, input);
    return { action: (await access.action(action)) ?? access.refuse(action.ref), receipt };
  },
  async submit(access, call, input, verb) {
    const answer = await call(verb, input);
    return Array.isArray(answer) ? access.each(answer) : ((await access.grants([answer]))[0] ?? []);
  },
};

/** Holds a transport's answers to what the principal may read. */
export function withReadAccess(call: Transport, backend: Backend, name: string): Transport {
  return <V extends VerbName>(verb: V, input: Checked<V>) => {
    const rule: Rule<V> | undefined = rules[verb];
    const access = new ReadAccess(backend, name);
    return rule ? rule(access, call, input, verb) : byInput(access, call, input, verb);
  };
}
