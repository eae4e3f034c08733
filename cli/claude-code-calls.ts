import { CountersignError } from '../domain/fault.js';
import type { HookAnswer, Use } from '../gateway/hook-answer.js';
import { askEngine } from './claude-code-engine.js';
import { textOf, type Fields } from './claude-code-event.js';
import { Notes, type OpenCall, type Report } from './claude-code-notes.js';

export interface HookOptions {
  home: string;
  as?: string;
  task: string;
  shell?: string;
  waitMs: number;
}

const REASON_CHARS = 200;

function tag(...values: unknown[]): string {
  const { createHash } = process.getBuiltinModule('node:crypto');
  return createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 16);
}

/** The tool calls of one agent in one session of Claude Code, as actions of a task. */
export class Calls {
  private readonly open: Notes<OpenCall>;
  /** The key under which a request waits, so that its repeat, which has a new id, finds the approval. */
  private readonly waiting: Notes<{ key: string }>;
  private readonly session: string;
  private readonly agent: string;

  constructor(
    private readonly options: HookOptions,
    private readonly event: Fields,
  ) {
    this.open = new Notes(options.home, 'open');
    this.waiting = new Notes(options.home, 'waiting');
    this.session = tag(options.task, textOf(event, 'session_id'));
    this.agent = `${this.session}.${tag(event.agent_id)}`;
  }

  private get call(): string {
    return `${this.agent}.${tag(textOf(this.event, 'tool_use_id'))}`;
  }

  async begin(use: Use): Promise<HookAnswer> {
    const { task, as, waitMs } = this.options;
    const request = tag(task, as, use);
    // An agent writes one file at a time, so the same write again means that the first was declined.
    if (use.kind === 'file')
      await this.sweep(this.agent, (note, name) => note.request === request && name !== this.call);

    const earlier = this.waiting.get(request)?.key;
    let key = earlier ?? `cc-${tag(this.call, request)}`;
    let answer = await this.take(use, key, 0);
    if (earlier && !answer.handed && answer.state !== 'waiting' && answer.state !== 'rejected') {
      key = `cc-${tag(this.call, request)}`;
      answer = await this.take(use, key, 0);
    }
    if (answer.state === 'waiting') {
      this.waiting.put(request, { key });
      if (waitMs > 0) answer = await this.take(use, key, waitMs);
    }
    if (answer.state !== 'waiting') this.waiting.drop(request);
    if (answer.handed)
      this.open.put(this.call, { ref: answer.ref, try: answer.try, approved: answer.approved, request });
    return answer;
  }

  /** Passes on how the tool ended. Its output stays out of the record, since it may hold anything. */
  async end(succeeded: boolean): Promise<void> {
    const note = this.open.get(this.call);
    if (!note) return;
    const report = succeeded ? this.success() : this.failure();
    this.open.put(this.call, { ...note, report });
    await this.finish(this.call, note, report);
  }

  /** When an agent stops, none of its calls is still to come. */
  async stop(wholeSession: boolean): Promise<void> {
    await this.sweep(wholeSession ? this.session : this.agent, () => true);
    for (const notes of [this.open, this.waiting]) notes.dropOld();
  }

  private success(): Report {
    const { interrupted, backgroundTaskId } = Object(this.event.tool_response) as Fields;
    if (interrupted === true) return { outcome: 'unknown', reason: 'it was interrupted' };
    const detached =
      backgroundTaskId !== undefined || (Object(this.event.tool_input) as Fields).run_in_background === true;
    return {
      outcome: 'succeeded',
      ...(detached && { reason: 'it was started in the background, and its end is not recorded' }),
    };
  }

  private failure(): Report {
    const { error, is_interrupt: interrupted } = this.event;
    if (interrupted === true) return { outcome: 'unknown', reason: 'it was interrupted' };
    const text = typeof error === 'string' ? error.trim() : '';
    if (/^Command timed out/m.test(text)) return { outcome: 'unknown', reason: 'it was stopped at its time-out' };
    const first = text
      .slice(0, REASON_CHARS)
      .split('\n')[0]
      ?.replace(/\p{Surrogate}/gu, '');
    return { outcome: 'failed', reason: first || 'Claude Code reported a failure' };
  }

  private async sweep(prefix: string, isOver: (note: OpenCall, name: string) => boolean): Promise<void> {
    const reason = 'Claude Code went on without a result for it: it was declined there, or stopped halfway';
    for (const name of this.open.names(prefix)) {
      const note = this.open.get(name);
      // What needed a person's approval needs a person's look too, since it may have been stopped halfway.
      const silence: Report = { outcome: note?.approved ? 'unknown' : 'failed', reason };
      if (note && isOver(note, name)) await this.finish(name, note, note.report ?? silence);
    }
  }

  private take(use: Use, key: string, waitMs: number): Promise<HookAnswer> {
    const { home, as, task, shell } = this.options;
    return askEngine(home, as, { take: { task, key, use, shell, wait: waitMs > 0 ? `${waitMs}ms` : '0' } });
  }

  private async finish(name: string, note: OpenCall, report: Report): Promise<void> {
    const { home, as } = this.options;
    await askEngine(home, as, { finish: { ref: note.ref, try: note.try, ...report } }).catch((error: unknown) => {
      const isSettled =
        error instanceof CountersignError && ['wrong_state', 'wrong_try', 'not_found'].includes(error.code);
      if (!isSettled) throw error;
    });
    this.open.drop(name);
  }
}
