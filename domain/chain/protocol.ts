import type { Command, Signed } from './commands.js';
import type { Fault } from '../base/fault.js';
import type { Event } from './events.js';
import type { Action, Grant } from './records.js';
import type { Requirement, Task } from './task-records.js';
import type { Verdict } from './state.js';

// How clients and workers speak to a chain. Each command travels under its own type's name.

export const CHAIN_WORKFLOW = 'chain';

/** An unsigned hint to look in the store: at these actions, or with no refs at all that are open. It decides nothing. */
export const LOOK_SIGNAL = 'look';
export interface Hint {
  refs?: string[];
  /** List the store for tries that the chain does not know, as after a restore. */
  survey?: boolean;
  /** Ask the pools how the tasks' seats stand. */
  seats?: boolean;
}

export const READ_QUERY = 'read';
/** The same question to a run that has ended. */
export const LAST_QUERY = 'read-last';
/** How a query fails that a worker could answer only by running ahead of the chain. */
export const READ_AHEAD = 'the query came between workflow tasks: ask again';
export interface Question {
  /** A command's id, for its verdict. */
  command?: string;
  actions?: string[] | 'unresolved' | 'inbox';
  /** Of the unresolved actions, or the inbox's, only the first so many. */
  most?: number;
  /** Asking for tasks also brings the requirement and its grants. */
  tasks?: string[] | 'all' | 'inbox';
  /** While any of the actions is running, say only that: it is far cheaper than reading a batch. */
  unlessRunning?: boolean;
  journal?: boolean;
  from?: Cursor;
}

/** Where a long answer goes on: after this many tasks, and after the action with this sequence number. */
export interface Cursor {
  task: number;
  action: number;
}

export interface TaskStanding extends Task {
  /** How many actions it and its subtasks have released. */
  used: number;
  ready: boolean;
  /** Why an active task can take no action. */
  obstacle?: string;
  /** The first deadline among it and the tasks above it. */
  endsAt?: string;
}

export interface GrantStanding extends Grant {
  /** How its task ended, if it has. */
  taskState?: 'accepted' | 'cancelled';
}

/** The events that are not yet sealed, and the last segment that is. */
export interface JournalTail {
  sealed: Seal;
  events: Event[];
}

/** Where the sealed journal ends. */
export interface Seal {
  seq: number;
  /** The hash of the last entry. */
  head: string | null;
  /** The content hash of the last segment. */
  segment: string | null;
}

export interface Answer {
  /** The chain cannot answer truthfully yet; ask again. */
  again?: 'loading' | 'reset' | 'continuing';
  /** Why commands are not being applied. */
  trouble?: Fault;
  verdict?: Verdict;
  requirement?: Requirement & { done: boolean; grants: GrantStanding[] };
  tasks: TaskStanding[];
  /** Those asked for that the chain still holds; finished ones are in the store. */
  actions: Action[];
  /** Requests that were refused once their target was looked at. */
  refused: { ref: string; fault: Fault }[];
  anyRunning?: boolean;
  journal?: JournalTail;
  more?: Cursor;
}

/** The second argument of a command that is answered. */
export interface Patience {
  /** The answer may be held for up to this long while its actions run, which saves the sender a query. */
  waitMs?: number;
}

/** A chain's memo: enough to list it, and mostly its inbox, without a worker. */
export interface Memo {
  goal: string;
  /** Null when it is too large for the memo. */
  inbox: Pick<Answer, 'tasks' | 'actions'> | null;
}

export type ChainInput = { open: Signed<Command> } | { resume: Signed<Checkpoint> };

/** Points at the state that one run hands to the next. */
export interface Checkpoint {
  type: 'checkpoint';
  version: 1;
  requirement: string;
  /** The run that wrote it. */
  run: string;
  store: string;
  pages: string[];
}
