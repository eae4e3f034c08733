import type { Transport } from '../client/client.js';
import type { Backend } from '../client/session.js';
import type { Checked, Output, VerbName } from '../client/verbs.js';
import { policyOf } from '../domain/config.js';
import { CountersignError, errorOf, faultOf } from '../domain/fault.js';
import { isObject } from '../domain/json.js';
import { roleNamed } from '../domain/policy.js';
import { parseRef } from '../domain/refs.js';
import { readsAll, readsDeniedSubject, tasksInHand, tasksInSight, type Reader } from '../domain/sight.js';
import type { ActionView, RequirementView, SubjectView, TaskView } from '../domain/views.js';
import { readConfig } from '../home/config.js';
import { findPrincipal } from '../home/principals.js';

interface Share {
  owns: boolean;
  inHand: Set<string>;
  inSight: Set<string>;
}

/** One principal's sight during one call. Their own actions, which most calls are about, need nothing looked up. */
class Sight {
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
      return { owns: plan.owner === name, inHand: tasksInHand(name, plan), inSight: tasksInSight(name, plan) };
    };
    const share = this.shares.get(id) ?? read();
    this.shares.set(id, share);
    return share;
  }

  async has(ref: string, among: 'inHand' | 'inSight'): Promise<boolean> {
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
    if (!own && !(await this.has(task.ref, 'inSight'))) return undefined;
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

type Rule<V extends VerbName> = (sight: Sight, call: Transport, input: Checked<V>, verb: V) => Promise<Output<V>>;

/** For answers that are an action, a task or a list of them. The chain decides who may give the command itself. */
async function byAnswer<V extends VerbName>(...[sight, call, input, verb]: Parameters<Rule<V>>): Promise<Output<V>> {
  const answer = await call(verb, input);
  if (Array.isArray(answer)) return (await sight.each<unknown>(answer)) as Output<V>;
  return (await sight.one(answer)) ?? sight.refuse((answer as { ref: string }).ref);
}

/** For every other verb. Its answer may hold anything, so the caller must be free to read all of what it names. */
async function byInput<V extends VerbName>(...[sight, call, input, verb]: Parameters<Rule<V>>): Promise<Output<V>> {
  const { ref, task, id } = input as Record<string, unknown>;
  if (sight.all) return call(verb, input);
  if (typeof ref === 'string') {
    const action = await call('show', { ref, wait: '0', until: 'person' });
    if (!(await sight.reads(action))) sight.refuse(ref);
    if (sight.hides(action)) sight.refuse(`the subject of ${ref}, which was denied`);
  } else {
    const whole = typeof task === 'string' ? parseRef(task).requirement : id;
    if (typeof whole !== 'string') return sight.refuse(`what ${verb} answers`);
    if (sight.reader.role.scope || !(await sight.share(whole)).owns) sight.refuse(`all of ${whole}`);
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
  openRequirement: async (sight, call, input, verb) => sight.requirement(await call(verb, input)),
  closeRequirement: async (sight, call, input, verb) => sight.requirement(await call(verb, input)),
  showRequirement: async (sight, call, input, verb) => sight.requirement(await call(verb, input)),
  listRequirements: async (sight, call, input, verb) =>
    sight.all ? call(verb, input) : keep(await call(verb, {}), ({ id }) => sight.takesPart(id), input.limit),
  inbox: async (sight, call, input, verb) =>
    sight.all ? call(verb, input) : (await sight.each(await call(verb, {}))).slice(0, input.limit),
  listGrants: async (sight, call, input, verb) => sight.grants(await call(verb, input)),
  listActions: async (sight, call, { limit, ...filter }, verb) =>
    keep(await call(verb, filter), (action) => sight.reads(action), limit),
  async explain(sight, call, input, verb) {
    if (sight.all) return call(verb, input);
    const action = await call('show', { ...input, wait: '0', until: 'person' });
    if (!(await sight.reads(action))) sight.refuse(input.ref);
    const story = await call(verb, input);
    const hidden = sight.hides({ ...action, state: story.state });
    return { ...story, rows: story.rows.filter(({ kind }) => !hidden || kind !== 'subject') };
  },
  async take(sight, call, input, verb) {
    const { action, receipt } = await call(verb, input);
    return { action: (await sight.action(action)) ?? sight.refuse(action.ref), receipt };
  },
  async submit(sight, call, input, verb) {
    const answer = await call(verb, input);
    return Array.isArray(answer) ? sight.each(answer) : ((await sight.grants([answer]))[0] ?? []);
  },
};

/** Holds a transport's answers to what the principal may read. */
export function withinSight(call: Transport, backend: Backend, name: string): Transport {
  return <V extends VerbName>(verb: V, input: Checked<V>) => {
    const rule: Rule<V> | undefined = rules[verb];
    const sight = new Sight(backend, name);
    return rule ? rule(sight, call, input, verb) : byInput(sight, call, input, verb);
  };
}
