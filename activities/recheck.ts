import { isRoutine } from '../domain/action.js';
import { authorize, type Ruling } from '../domain/authorize.js';
import { changesBetween } from '../domain/changes.js';
import { lookFor, type Trace } from '../domain/claims.js';
import { isBound, nextTry, type Judgement } from '../domain/decide/judgement.js';
import type { Fault } from '../domain/fault.js';
import { hardFacts } from '../domain/hard-facts.js';
import { hashOf } from '../domain/hash.js';
import type { JsonObject } from '../domain/json.js';
import { limits } from '../domain/limits.js';
import { pauseOn } from '../domain/pause.js';
import type { Action, Facts, Grounds, Receipt, Route } from '../domain/records.js';
import { targetsOf, type Request } from '../domain/request.js';
import { asRunBy, type Details, type Subject } from '../domain/subject.js';
import { splitTarget } from '../domain/target.js';
import { iso, later } from '../domain/time.js';
import { ownKey, readInstallation } from '../home/installation.js';
import type { SigningKey } from '../home/signatures.js';
import type { Pause } from '../store/ledger.js';
import { callFor, fitting, readSetup, requestFor, type Engine, type Frame, type Setup } from './engine.js';
import type { Executor } from './executors/executor.js';
import { Witness } from './grounds.js';
import { collect } from './handover.js';
import { issue } from './issued.js';
import { tracesOf } from './look.js';
import { cleanFault, isFinal, runPrepare, type Prepared } from './prepare.js';

export interface Check {
  action: Action;
  facts: Facts;
  /** Where a `prepare` activity left its result. */
  slot?: string;
}

/** A judgement; or what the store already holds; or that the request must first be prepared by an activity. */
export type Checked = (Judgement | { kind: 'found'; traces: Trace[] } | { kind: 'prepare'; taskQueue?: string }) & {
  /** With a hold: those whose approval or grant did not count, since their principal file cannot be read. */
  unread?: string[];
};

/** All that the checks of one step share. */
interface Bench extends Setup {
  engine: Engine;
  frame: Frame;
  witness: Witness;
  policyHash: string;
  pause?: Pause;
  key: SigningKey;
  installation: string;
}

/** Judges actions against the configuration and the people as they are now, and signs a receipt for each that may run. */
export async function recheck(engine: Engine, frame: Frame, { checks }: { checks: Check[] }): Promise<Checked[]> {
  const setup = readSetup(engine);
  const bench: Bench = {
    ...{ ...setup, engine, frame },
    witness: new Witness(engine, frame, setup.policy),
    policyHash: await engine.ledger.content.put(setup.policy),
    pause: await engine.ledger.pause(),
    key: ownKey(engine.home, 'engine'),
    installation: readInstallation(engine.home).id,
  };
  return fitting(await Promise.all(checks.map((one) => check(bench, one))));
}

async function check(bench: Bench, { action, facts, slot }: Check): Promise<Checked> {
  const { origin } = action;
  // The store comes first: what was sent is never judged again.
  const traces = await tracesOf(bench.engine, lookFor(action));
  const answered = action.tries.filter(({ outcome }) => outcome).map((attempt) => attempt.try);
  const isNews = (trace: Trace): boolean =>
    trace.try >= nextTry(action) || (!!trace.outcome && !answered.includes(trace.try));
  if (traces.some(isNews)) return { kind: 'found', traces };
  const paused = action.block?.kind === 'paused' && pauseOn(origin.actor, bench.pause);
  if (paused) return { kind: 'blocked', block: paused };

  const witnessed = await bench.witness.groundsFor(origin, facts);
  if ('fault' in witnessed) return unprepared(action, { fault: witnessed.fault, passing: true });
  const { grounds, unread } = witnessed;
  const denial = (targets: string[]): Judgement | undefined => {
    const attempt = { policy: bench.policy, grounds, actor: origin.actor, tools: [origin.tool], targets };
    const findings = hardFacts({ ...attempt, now: iso(Date.now()) });
    return findings.length > 0 ? { kind: 'deny', findings, grounds, policy: bench.policyHash } : undefined;
  };
  // Nobody without standing gets a target looked at, or learns from an error what is there.
  const unfit = denial([]);
  if (unfit) return unfit;

  let request: Request;
  try {
    request = await requestFor(bench.engine, bench, origin);
  } catch (error) {
    return unprepared(action, { fault: cleanFault(bench, error) });
  }
  const route = routeOf(bench, request);
  const prepared =
    slot === undefined ? await prepareHere(bench, action, request, route) : await collect<Prepared>(bench.engine, slot);
  if (!prepared && slot === undefined)
    return denial(slowTargets(request)) ?? { kind: 'prepare', taskQueue: route.taskQueue };
  if (!prepared) return unprepared(action, { fault: NOT_PREPARED, passing: true });
  if ('fault' in prepared)
    return denial(origin.tool === 'shell.run' ? [] : targetsOf(request)) ?? unprepared(action, prepared);

  const { ref, actor, tool, runBy } = origin;
  const revision = facts.lineage[0]?.revision ?? 0;
  const subject = {
    ...asRunBy(runBy, prepared.preparation),
    ref,
    actor,
    tool,
    runBy,
    revision,
    args: hashOf(request.args),
  };
  const judgement = await judge(bench, action, { subject, args: request.args, grounds, route });
  return judgement.kind === 'hold' && unread.length > 0 ? { ...judgement, unread } : judgement;
}

const NOT_PREPARED: Fault = {
  code: 'unavailable',
  message: 'no worker could look at the target',
  help: 'Check the workers.',
};

/** Only a file's target can resolve to another; any other is judged for scope before a network is touched. */
function slowTargets(request: Request): string[] {
  return request.tool.startsWith('file.') || request.tool === 'shell.run' ? [] : targetsOf(request);
}

function routeOf({ config, engine }: Bench, request: Request): Route {
  const resource = config.resources[splitTarget(request.target).resource];
  const executor = resource && (engine.executors[resource.type] as Executor | undefined);
  const observes = resource !== undefined && executor?.observe !== undefined && (executor.observes?.(resource) ?? true);
  return { taskQueue: resource?.taskQueue, timeoutMs: resource?.timeout ?? 0, observes };
}

/** Prepares the request within this step, if that is quick and this worker has the resource. */
async function prepareHere(
  bench: Bench,
  action: Action,
  request: Request,
  route: Route,
): Promise<Prepared | undefined> {
  if (route.taskQueue) return undefined;
  try {
    const { executor, call } = await callFor(bench.engine, bench, request);
    return (await executor.quick?.(call)) ? await runPrepare(bench, executor, call, action.subject) : undefined;
  } catch (error) {
    return { fault: cleanFault(bench, error) };
  }
}

/** A new request hears of any fault at once. One that was accepted before sits out a fault that may pass. */
function unprepared(action: Action, { fault, passing }: Extract<Prepared, { fault: Fault }>): Judgement {
  const isNew = !action.subject && !action.block;
  if (!passing && (isNew || isFinal(fault))) return { kind: 'refused', fault };
  return { kind: 'blocked', block: { kind: 'trouble', message: `${fault.message}. ${fault.help}` } };
}

interface Matter {
  subject: Subject;
  args: JsonObject;
  grounds: Grounds;
  route: Route;
}

async function judge(bench: Bench, action: Action, matter: Matter): Promise<Judgement> {
  const { subject, args } = matter;
  const changes = action.subject && isBound(action) ? changesBetween(action.subject, subject) : [];
  // A retry is not lost to a change: it waits, and shows the approver what moved.
  const waitsAgain = changes.length > 0 && (action.retried === true || action.changed.length > 0);
  const grounds = waitsAgain ? { ...matter.grounds, changed: changes } : matter.grounds;
  const details = subject.details ? await bench.engine.ledger.content.get<Details>(subject.details) : undefined;
  const now = iso(Date.now());
  const ruling = authorize({ policy: bench.policy, subject, args, details, grounds, now });

  const { findings, digest, holds } = ruling;
  const judged = { subject, digest, findings, grounds, policy: bench.policyHash };
  const notify = bench.config.notices.length > 0;
  if (ruling.decision === 'deny') return { kind: 'deny', ...judged };
  if (changes.length > 0 && !waitsAgain) return { kind: 'stale', changes, ...judged };
  if (ruling.decision === 'hold') return { kind: 'hold', holds, notify, ...judged };
  const paused = pauseOn(subject.actor, bench.pause);
  if (paused) return { kind: 'blocked', subject, block: paused };
  if (subject.runBy === 'caller' && !(action.taker ?? action.ticket?.taker)) {
    const block = { kind: 'caller', message: 'it may run, and waits for its caller' } as const;
    return { kind: 'blocked', subject, block, ttlMs: bench.policy.approvalTtl };
  }
  const issued = issue(receiptFor(bench, action, { ...matter, grounds }, ruling, now), bench.key);
  const route = isRoutine(subject, holds) ? { ...matter.route, quiet: true } : matter.route;
  return { kind: 'release', ...issued, subject, findings, grounds, route, notify };
}

function receiptFor(bench: Bench, action: Action, { subject, grounds }: Matter, ruling: Ruling, now: string): Receipt {
  const { ref, actor, tool, request, target } = action.origin;
  return {
    type: 'receipt',
    version: 1,
    installation: bench.installation,
    store: bench.frame.store ?? '',
    epoch: bench.frame.epoch,
    ...{ ref, try: nextTry(action), actor, tool, target: subject.targets[0] ?? target, request },
    runBy: subject.runBy,
    subject: hashOf(subject),
    digest: ruling.digest,
    commit: subject.commit,
    policy: bench.policyHash,
    grounds: hashOf(grounds),
    warnings: ruling.findings.filter((finding) => finding.class === 'warn').map(({ rule }) => rule),
    approvals: ruling.approvals.map(({ by, command }) => ({ by, command })),
    grants: ruling.grants,
    issuedAt: now,
    expiresAt: later(now, limits.receiptMs),
  };
}
