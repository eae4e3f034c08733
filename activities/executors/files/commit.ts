import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { codeOf } from '../../../domain/base/fault.js';
import { quote } from '../../../domain/base/text.js';
import type { Call } from '../executor.js';
import { locate, type Place } from './place.js';
import { modeOf, readPlace, untouched, type Reading, type Version } from './snapshot.js';

/** The target is no longer what was approved, and has been left as it is. */
export class Moved extends Error {
  constructor(place: Place) {
    super(`${quote(place.target)} changed after the last check`);
  }
}

/** One change to one file. Whatever is thrown before the change is made leaves the file as it was. */
export interface Change {
  call: Call<'files'>;
  place: Place;
  /** What the file must hold, or `null` if it must not exist. */
  expected: Version | null;
  signal: AbortSignal;
}

/** A folder on the way may have been swapped for a link. */
function checkPlace({ call, place }: Change): void {
  if (locate(call, place.target).path !== place.path) throw new Moved(place);
}

/** Puts the bytes that are about to go into the store, if they are the expected ones. */
async function keepDisplaced({ call, place, expected, signal }: Change): Promise<Reading> {
  const reading = await readPlace(place, call.content, signal);
  if (!reading || reading.version.hash !== expected?.hash) throw new Moved(place);
  return reading;
}

function checkLast(change: Change, displaced?: Reading): void {
  change.signal.throwIfAborted();
  checkPlace(change);
  if (displaced && !untouched(change.place, displaced)) throw new Moved(change.place);
}

/** Makes the entries of each folder from `folder` up to `top` durable. The change is made by now, so nothing throws. */
async function flush(folder: string, top = folder): Promise<void> {
  const handle = await fs.promises.open(folder, 'r').catch(() => undefined);
  await handle?.sync().catch(() => undefined);
  await handle?.close().catch(() => undefined);
  if (folder.length > top.length) await flush(dirname(folder), top);
}

export interface Filling {
  chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
  /** Default: that of the displaced file, or what the umask gives. */
  mode?: number;
}

async function writeDraft(draft: string, filling: Filling, signal: AbortSignal, displaced?: Reading): Promise<void> {
  const mode = filling.mode ?? (displaced && modeOf(displaced));
  const file = await fs.promises.open(draft, 'wx', mode === undefined ? 0o666 : 0o600);
  try {
    await fs.promises.writeFile(file, filling.chunks, { signal });
    // Only a privileged worker can give a file away; any other becomes its owner, as with most editors.
    if (displaced) await file.chown(Number(displaced.stats.uid), Number(displaced.stats.gid)).catch(() => undefined);
    if (mode !== undefined) await file.chmod(mode);
    await file.sync();
  } finally {
    await file.close();
  }
}

/** Writes aside and then gives the draft its name, so that nobody sees half a file. Answers with what it displaced. */
export async function putFile(change: Change, filling: Filling): Promise<Reading | undefined> {
  const { place, expected, signal } = change;
  const folder = dirname(place.path);
  checkPlace(change);
  const displaced = expected ? await keepDisplaced(change) : undefined;
  const made = fs.mkdirSync(folder, { recursive: true });
  const draft = join(folder, `.countersign-${randomUUID()}.draft`);
  try {
    await writeDraft(draft, filling, signal, displaced);
    checkLast(change, displaced);
    // Unlike a rename, a link fails if the name has been taken.
    if (displaced) fs.renameSync(draft, place.path);
    else fs.linkSync(draft, place.path);
  } catch (error) {
    throw codeOf(error) === 'EEXIST' ? new Moved(place) : error;
  } finally {
    await fs.promises.unlink(draft).catch(() => undefined);
  }
  await flush(folder, made && dirname(made));
  return displaced;
}

export async function removeFile(change: Change): Promise<Reading> {
  checkPlace(change);
  const displaced = await keepDisplaced(change);
  checkLast(change, displaced);
  fs.unlinkSync(change.place.path);
  await flush(dirname(change.place.path));
  return displaced;
}
