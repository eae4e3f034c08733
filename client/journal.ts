import type { EvidenceRecord, Source } from '../domain/evidence.js';
import { CountersignError } from '../domain/fault.js';
import { link, type Segment, type SegmentHead } from '../domain/journal.js';
import type { Question } from '../domain/protocol.js';
import type { Ledger, SegmentNote } from '../store/ledger.js';
import type { Reading } from './chains.js';
import type { Backend } from './session.js';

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

/**
 * A journal in order. Resets and restores fork it, so the store holds a tree: each continuation that was left behind
 * comes, between `branch` and `branch-end`, where it forked. `from` skips the segments that end before that entry.
 */
export async function* walkJournal(journal: Journal, from = 0): AsyncIterable<JournalRecord> {
  const heads = await headsOf(journal, from);
  const oldestFirst = [...heads].sort(([, a], [, b]) => a.epoch - b.epoch || a.at.localeCompare(b.at) || a.seq - b.seq);
  const children = new Map<string | null, string[]>();
  for (const [hash, { previous }] of oldestFirst) {
    const parent = previous !== null && heads.has(previous) ? previous : null;
    children.set(parent, [...(children.get(parent) ?? []), hash]);
  }
  const tail = journal.reading?.journal;
  const standing = new Set<string>();
  let last = tail ? tail.sealed.segment : oldestFirst.at(-1)?.[0];
  for (; last; last = heads.get(last)?.previous) standing.add(last);

  async function* lineFrom(first: string | null): AsyncIterable<JournalRecord> {
    for (let hash: string | null | undefined = first; hash !== undefined;) {
      if (hash !== null) {
        const { entries, seal } = await journal.ledger.content.get<Segment>(hash);
        for (const entry of entries) yield { type: 'entry', ...entry };
        yield { type: 'seal', seal };
      }
      const after: string[] = children.get(hash) ?? [];
      hash = first === null ? after.find((child) => standing.has(child)) : after.at(-1);
      for (const child of after.filter((other) => other !== hash)) {
        yield { type: 'branch' };
        yield* lineFrom(child);
        yield { type: 'branch-end' };
      }
    }
  }
  yield* lineFrom(null);
  for (const entry of tail ? link(tail.sealed, tail.events).entries : []) yield { type: 'entry', ...entry };
}
