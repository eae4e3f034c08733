import fs from 'node:fs';
import { faultOf, messageOf } from '../../domain/fault.js';
import { canonical } from '../../domain/hash.js';
import type { JsonObject } from '../../domain/json.js';
import { limits } from '../../domain/limits.js';
import { targetsOf } from '../../domain/request.js';
import type { Details, Preparation } from '../../domain/subject.js';
import { splitTarget } from '../../domain/target.js';
import { plural, quote } from '../../domain/text.js';
import type { Call, Effect, Executor, Sighting } from './executor.js';
import { Moved, putFile, removeFile, type Change } from './file-commit.js';
import { locate, refuseFile, type Place } from './file-place.js';
import { chunksOf, modeOf, readPlace, versionOf, type Reading, type Version } from './file-snapshot.js';
import { isText, textDiff } from './text-diff.js';
import { startTimer } from './timer.js';

type FileCall = Call<'files'>;
type Source = Version & { mode: string; snapshot: string };
type Observed = { target: Version | null; source?: Source };
type Resolution = { path: string; from?: string };
type Body = Pick<Reading, 'version' | 'small'>;

const VERBS = { 'file.write': 'Writes', 'file.copy': 'Copies', 'file.move': 'Moves', 'file.delete': 'Deletes' };

/** The one that `prepare` made: the engine hands it back unchanged. */
function unpack({ targets, resolution, observed }: Preparation): Observed & { to: Place; from: Place } {
  const { path, from = '' } = resolution as Resolution;
  const [target = '', source = ''] = targets;
  const places = { to: { target, path, linked: false }, from: { target: source, path: from, linked: false } };
  return { ...(observed as Observed), ...places };
}

function checkRemovable(place: Place, asked: string): void {
  if (!place.linked) return;
  refuseFile(asked, `is a link to ${quote(place.target)}`, 'Links are not deleted or moved. Name the file itself.');
}

/** Stores the source, unless it still is what was stored before. */
async function snapshotSource(call: FileCall, place: Place, known?: Source): Promise<[Reading, Source]> {
  let reading = known && (await readPlace(place));
  if (!reading || reading.version.hash !== known?.hash) reading = await readPlace(place, call.content);
  const snapshot = reading?.snapshot ?? known?.snapshot;
  if (!reading || !snapshot) return refuseFile(place.target, 'does not exist', 'Check the source.');
  return [reading, { ...reading.version, mode: modeOf(reading).toString(8), snapshot }];
}

function describe(call: FileCall, targets: string[], before?: Body, after?: Body): Details {
  const size = (body?: Body): string => (body ? plural(body.version.bytes, 'byte') : 'no file');
  const what = `${VERBS[call.request.tool]} ${targets.toReversed().join(' to ')}`;
  const summary = call.redact(`${what}. Before: ${size(before)}. After: ${size(after)}.`);
  const plain = (note: string): Details => ({ type: 'details', version: 1, summary: `${summary} ${note}` });
  const bodies = [before, after].filter((body) => body !== undefined);
  if (before?.version.hash === after?.version.hash) return plain('The content stays the same.');
  if (bodies.some(({ small }) => !small)) return plain('No diff is shown: the file is too large (over 1 MiB).');
  if (bodies.some(({ small }) => small && !isText(small))) return plain('No diff is shown: the file is binary.');
  // Redacted first: the signs of a diff would break up a secret of several lines.
  const [old, now] = [before, after].map((body) => body?.small && call.redact(body.small.toString()));
  if (old === now) return plain('No diff is shown: only a configured secret changes.');
  const path = call.redact(splitTarget(targets[0] ?? '').path);
  return { type: 'details', version: 1, summary, diff: textDiff(path, old, now) };
}

async function prepare(call: FileCall, earlier?: Preparation): Promise<Preparation> {
  const { request } = call;
  const to = locate(call, request.target);
  const before = await readPlace(to);
  const observed: Observed = { target: before?.version ?? null };
  const commit: Preparation['commit'] = { target: before ? 'observed' : 'conditional' };
  let from: Place | undefined;
  let after: Body | undefined;
  if (request.tool === 'file.delete') {
    if (!before) refuseFile(request.target, 'does not exist', 'Check the path.');
    checkRemovable(to, request.target);
  } else if (request.tool === 'file.write') {
    const small = Buffer.from(request.args.content);
    after = { version: versionOf(small), small };
    commit.content = 'immutable';
  } else {
    from = locate(call, request.args.from);
    if (from.path === to.path) refuseFile(request.target, 'is the source itself', 'Name another destination.');
    if (before && !request.args.overwrite) refuseFile(request.target, 'already exists', 'Set "overwrite": true.');
    if (request.tool === 'file.move') checkRemovable(from, request.args.from);
    [after, observed.source] = await snapshotSource(call, from, earlier && unpack(earlier).source);
    Object.assign(commit, { source: 'immutable' }, request.tool === 'file.move' && { removal: 'observed' });
  }
  const places = from ? [to, from] : [to];
  const targets = places.map(({ target }) => target);
  const resolution: Resolution = { path: to.path, ...(from && { from: from.path }) };
  const same = earlier && canonical([earlier.targets, earlier.observed]) === canonical([targets, observed]);
  const details = (same && earlier.details) || (await call.content.put(describe(call, targets, before, after)));
  return { targets, resolution, observed, commit, read: false, locks: places.map(({ path }) => path), details };
}

function kept(displaced?: Reading): JsonObject {
  return displaced ? { displaced: { ...displaced.version, snapshot: displaced.snapshot ?? null } } : {};
}

async function perform(call: FileCall, prepared: Preparation, signal: AbortSignal): Promise<JsonObject> {
  const { request } = call;
  const { to, from, target: expected, source } = unpack(prepared);
  const change: Change = { call, place: to, expected, signal };
  if (request.tool === 'file.delete') return kept(await removeFile(change));
  if (request.tool === 'file.write') {
    const bytes = Buffer.from(request.args.content);
    return { ...versionOf(bytes), ...kept(await putFile(change, { chunks: [bytes] })) };
  }
  if (!source) throw new Error('the preparation names no source');
  // As with cp and mv: a copy leaves the mode of the file that it overwrites, and a move brings its own.
  const mode = request.tool === 'file.copy' && expected ? undefined : parseInt(source.mode, 8);
  const displaced = await putFile(change, { chunks: chunksOf(call.content, source.snapshot), mode });
  const result = { hash: source.hash, bytes: source.bytes, ...kept(displaced) };
  if (request.tool === 'file.copy') return result;
  // The destination is written, so from here on the try has taken effect whatever becomes of the source.
  return removeFile({ ...change, place: from, expected: source }).then(
    () => ({ ...result, sourceRemoved: true }),
    (error: unknown) => ({ ...result, sourceRemoved: false, note: `the source was left alone: ${messageOf(error)}` }),
  );
}

async function send(call: FileCall, prepared: Preparation): Promise<Effect> {
  const stop = new AbortController();
  const timer = startTimer(call.resource.timeout, () => stop.abort());
  try {
    return { state: 'succeeded', result: await perform(call, prepared, stop.signal) };
  } catch (error) {
    const { code, message } = faultOf(error);
    if (error instanceof Moved || code === 'invalid_input') return { state: 'stale', reason: message };
    if (stop.signal.aborted) return { state: 'not_run', reason: `timed out after ${call.resource.timeout} ms` };
    return { state: code === 'unavailable' ? 'not_run' : 'failed', reason: message };
  } finally {
    clearTimeout(timer);
  }
}

async function observe(call: FileCall, prepared: Preparation): Promise<Sighting> {
  const { request } = call;
  const { to, from, target: before, source } = unpack(prepared);
  const say = (found: Sighting['found'], what: string): Sighting => ({ found, detail: `${to.target} ${what}` });
  const hashAt = async (place: Place): Promise<string | undefined> => {
    if (locate(call, place.target).path !== place.path) throw new Error('it no longer points where the try was sent');
    return (await readPlace(place))?.version.hash;
  };
  try {
    const now = await hashAt(to);
    const wanted = request.tool === 'file.write' ? versionOf(Buffer.from(request.args.content)) : source;
    if (now !== wanted?.hash) {
      return now === before?.hash ? say('absent', 'is as it was before') : say('unclear', 'has been changed since');
    }
    if (request.tool === 'file.move' && (await hashAt(from)) === source?.hash) {
      return say('unclear', `holds the approved bytes, but ${from.target} is still there`);
    }
    return say('present', wanted ? 'holds the approved bytes' : 'is gone');
  } catch (error) {
    return say('unclear', `cannot be read: ${messageOf(error)}`);
  }
}

function quick(call: FileCall): boolean {
  try {
    const sizes = targetsOf(call.request).map(
      (target) => fs.statSync(locate(call, target).path, { throwIfNoEntry: false })?.size ?? 0,
    );
    return Math.max(...sizes) <= limits.inlineFileBytes;
  } catch {
    // `prepare` is about to refuse it just as quickly.
    return true;
  }
}

export const files: Executor<'files'> = { quick, prepare, send, observe };
