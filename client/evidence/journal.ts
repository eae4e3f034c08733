import type { EvidenceRecord, Source } from '../../domain/evidence/format.js';
import { CountersignError } from '../../domain/base/fault.js';
import { hashOf } from '../../domain/base/hash.js';
import { link, type Entry, type Segment, type SegmentHead } from '../../domain/evidence/journal.js';
import type { Question } from '../../domain/chain/protocol.js';
import type { Ledger, SegmentNote } from '../../store/ledger.js';
import type { Reading } from '../temporal/chains.js';
import type { Backend } from '../temporal/session.js';

// Reading a requirement's journal: its sealed segments from the store, and its last moments from the chain.

/** After this the store alone is read, which lacks at most the last two seconds of a chain that was at work. */
const CHAIN_ANSWER_MS = 15_000;

export interface Journal {
  ledger: Ledger;
  source: Source;
  notes: SegmentNote[];
  reading?: Reading;
}

export type JournalRecord = Extract<EvidenceRecord, { type: 'entry' | 'seal' | 'branch' | 'branch-end' }>;

export async function openJournal(backend: Backend, requirement: string, question: Question = {}): Promise<Journal> {
  const ledger = await backend.ledger();
  const listNotes = async (): Promise<SegmentNote[]> => {
    const notes = [];
    for await (const note of ledger.list<SegmentNote>(`segments/${requirement}`)) notes.push(note);
    return notes;
  };
  try {
    const chains = await backend.chains();
    const status = await chains.statusOf(requirement);
    // Listed before the chain is asked: a segment that is sealed after its answer would pass for a branch.
    const notes = await listNotes();
    if (status === undefined || status === 'FAILED') return { ledger, notes, source: 'deleted' };
    // A chain seals everything before it completes.
    if (status === 'COMPLETED') return { ledger, notes, source: 'closed' };
    const reading = await chains.read(requirement, { ...question, journal: true }, CHAIN_ANSWER_MS);
    const stopped = status !== 'RUNNING' && status !== 'CONTINUED_AS_NEW';
    return { ledger, notes, reading, source: stopped ? 'terminated' : reading ? 'running' : 'unreachable' };
  } catch (error) {
    if (!(error instanceof CountersignError) || error.code !== 'unavailable') throw error;
    const notes = await listNotes();
    if (notes.length === 0) throw error;
    return { ledger, notes, source: 'unreachable' };
  }
}

type Heads = Map<string, SegmentHead>;

/** The heads of the segments that end at or after the entry `from`. */
async function headsOf({ ledger, notes, reading }: Journal, from: number): Promise<Heads> {
  const heads: Heads = new Map();
  const add = async (hash: string): Promise<SegmentHead> => {
    const { body } = (await ledger.content.get<Segment>(hash)).seal;
    if (body.seq >= from) heads.set(hash, body);
    return body;
  };
  const listed = new Set(notes.map(({ segment }) => segment));
  for (const { segment, seq } of notes) if (seq >= from) await add(segment);
  // A listing that ran while the chain sealed can have missed some.
  const named = [reading?.journal?.sealed.segment, ...[...heads.values()].map(({ previous }) => previous)];
  for (let hash of named) {
    while (hash && !listed.has(hash)) {
      listed.add(hash);
      hash = (await add(hash)).previous;
    }
  }
  return heads;
}

/** A segment, or the unsealed tail, with the segments that follow it. */
interface Stretch {
  read: () => Promise<{ entries: Entry[]; seal?: Segment['seal'] }>;
  /** Oldest first, but for the one that the chain went on with, which is last. */
  after: Stretch[];
}

/** Resets, restores and repeated workflow tasks fork a journal, so the store holds a tree. Gives its roots. */
async function treeOf(journal: Journal, from: number): Promise<Stretch[]> {
  const heads = await headsOf(journal, from);
  const tail = journal.reading?.journal;
  const oldestFirst = [...heads].sort(([, a], [, b]) => a.epoch - b.epoch || a.at.localeCompare(b.at) || a.seq - b.seq);
  const standing = new Set<string>();
  let last = tail ? tail.sealed.segment : oldestFirst.at(-1)?.[0];
  for (; last; last = heads.get(last)?.previous) standing.add(last);

  const roots: Stretch[] = [];
  const stretches = new Map<string | null, Stretch>();
  for (const hash of heads.keys())
    stretches.set(hash, { read: () => journal.ledger.content.get<Segment>(hash), after: [] });
  const following = (hash: string | null): Stretch[] => stretches.get(hash)?.after ?? roots;
  for (const [hash, { previous }] of oldestFirst.sort(([a], [b]) => Number(standing.has(a)) - Number(standing.has(b))))
    following(previous).push(stretches.get(hash) as Stretch);
  if (tail)
    following(tail.sealed.segment).push({ read: () => Promise.resolve(link(tail.sealed, tail.events)), after: [] });
  return roots;
}

/** Follows the last of `stretches`, less the entries already told. Each other one is a branch from where it differs. */
async function* walk(stretches: Stretch[], told = 0): AsyncIterable<JournalRecord> {
  for (let own = stretches.at(-1); own; stretches = own.after, own = stretches.at(-1), told = 0) {
    const { entries, seal } = await own.read();
    const forks = new Map<number, Stretch[]>();
    for (const other of stretches.slice(0, -1)) {
      const theirs = (await other.read()).entries;
      const differs = theirs.findIndex((entry, index) => hashOf(entry) !== hashOf(entries[index]));
      const shared = differs < 0 ? theirs.length : differs;
      if (differs >= 0 || other.after.length > 0) forks.set(shared, [...(forks.get(shared) ?? []), other]);
    }
    for (let index = told; index <= entries.length; index++) {
      const others = forks.get(index);
      if (others) {
        yield { type: 'branch' };
        yield* walk(others, index);
        yield { type: 'branch-end' };
      }
      const entry = entries[index];
      if (entry) yield { type: 'entry', ...entry };
    }
    if (seal) yield { type: 'seal', seal };
  }
}

/**
 * A journal in order. Each continuation that was left behind comes, between `branch` and `branch-end`, where it forked.
 * `from` skips the segments that end before that entry.
 */
export async function* walkJournal(journal: Journal, from = 0): AsyncIterable<JournalRecord> {
  yield* walk(await treeOf(journal, from));
}
