import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { faultOf } from '../../../domain/base/fault.js';
import { limits } from '../../../domain/base/limits.js';
import { parseRef } from '../../../domain/base/refs.js';
import type { Loaded, Work } from './hooks.js';
import { Text } from './text.js';

// The small pieces that every view is made of.

export type Tone = 'good' | 'bad' | 'wait' | 'doubt' | 'info' | 'plain';
type Parent = { children?: ComponentChildren };

const WORDS: [Tone, string[]][] = [
  ['good', ['succeeded', 'accepted', 'done', 'standing', 'allow', 'met', 'present']],
  ['bad', ['failed', 'denied', 'rejected', 'stale', 'deny', 'not met', 'refused', 'terminated']],
  ['wait', ['waiting', 'approval', 'review', 'warn', 'not_run', 'blocked', 'not answered']],
  ['doubt', ['unknown', 'unclear']],
  ['info', ['running', 'reported', 'report', 'question', 'active', 'open', 'delivered']],
];

export function toneOf(word: string): Tone {
  return WORDS.find(([, words]) => words.includes(word))?.[0] ?? 'plain';
}

export function Badge({ word }: { word: string }): JSX.Element {
  return <span class={`badge ${toneOf(word)}`}>{word.replace('_', ' ')}</span>;
}

/** A view's heading. The eye and the keyboard start from it, and again whenever its `key` changes. */
export function Title({ children }: Parent): JSX.Element {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    scrollTo(0, 0);
    heading.current?.focus({ preventScroll: true });
  }, []);
  return (
    <h1 ref={heading} tabIndex={-1}>
      {children}
    </h1>
  );
}

/** The way from a requirement down to a task or an action. */
export function Trail({ to }: { to: string }): JSX.Element {
  const { requirement, task, key } = parseRef(to);
  return (
    <span class="trail">
      <a href={`#/requirements/${requirement}`}>{requirement}</a>/
      {key ? <a href={`#/tasks/${requirement}/${task}`}>{task}</a> : task}
      {key && `/${key}`}
    </span>
  );
}

export function Section({ title, children }: Parent & { title: string }): JSX.Element {
  return (
    <section>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

/** Labelled values, less those that are missing. */
export function Facts({ rows, look }: { rows: [string, ComponentChildren][]; look: 'strip' | 'table' }): JSX.Element {
  return (
    <dl class={look}>
      {rows
        .filter(([, value]) => value)
        .map(([label, value]) => (
          <div>
            <dt>
              <Text>{label}</Text>
            </dt>
            <dd>{typeof value === 'string' ? <Text>{value}</Text> : value}</dd>
          </div>
        ))}
    </dl>
  );
}

export function Callout({ tone, title, children }: Parent & { tone: Tone; title: string }): JSX.Element {
  return (
    <div class={`callout ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
      <strong>
        <Text>{title}</Text>
      </strong>
      {children}
    </div>
  );
}

export function Bullets({ items }: { items: string[] }): JSX.Element {
  return (
    <ul class="bullets">
      {items.map((item) => (
        <li>
          <Text>{item}</Text>
        </li>
      ))}
    </ul>
  );
}

export function ErrorNote({ fault }: { fault: { message: string; help: string } }): JSX.Element {
  return (
    <Callout tone="bad" title={fault.message}>
      <Text>{fault.help}</Text>
    </Callout>
  );
}

/** Shows what was read, once it is there, under any trouble with reading it. */
export function Await<T>({ loaded, children }: { loaded: Loaded<T>; children: (value: T) => ComponentChildren }) {
  const { value, error } = loaded;
  return (
    <>
      {error !== undefined && <ErrorNote fault={faultOf(error)} />}
      {value !== undefined ? children(value) : !error && <p class="loading">Loading…</p>}
    </>
  );
}

export function Outcome({ work: { fault, note } }: { work: Work }): JSX.Element | null {
  if (fault) return <ErrorNote fault={fault} />;
  return note ? <Callout tone="info" title={note} /> : null;
}

type ButtonProps = Parent & { work: Work; job: () => Promise<string | void>; look?: 'primary' | 'danger' };

/** While it works it stays focusable, which a disabled button would not. */
export function Button({ work, job, look, children }: ButtonProps): JSX.Element {
  return (
    <button type="button" class={look} aria-disabled={work.busy} onClick={() => void work.run(job)}>
      {children}
    </button>
  );
}

type FormProps = Parent & { work: Work; job: (field: (name: string) => string) => Promise<string | void> };

export function Form({ work, job, children }: FormProps): JSX.Element {
  const submit = (event: SubmitEvent & { currentTarget: HTMLFormElement }): void => {
    event.preventDefault();
    const data = new FormData(event.currentTarget);
    void work.run(() => job((name) => (data.get(name) as string | null)?.trim().toWellFormed() ?? ''));
  };
  return <form onSubmit={submit}>{children}</form>;
}

export function Submit({ work, look = 'primary', children }: Omit<ButtonProps, 'job'>): JSX.Element {
  return (
    <button class={look} aria-disabled={work.busy}>
      {children}
    </button>
  );
}

export function Words({ label, name, focus }: { label: string; name: string; focus?: boolean }): JSX.Element {
  const area = useRef<HTMLTextAreaElement>(null);
  useEffect(() => void (focus && area.current?.focus({ preventScroll: true })), []);
  return (
    <label class="field">
      {label}
      <textarea ref={area} name={name} rows={2} required maxLength={limits.textChars} />
    </label>
  );
}

interface BarProps extends Parent {
  work: Work;
  /** What stands beside the buttons. */
  aside?: ComponentChildren;
  warning?: ComponentChildren;
  /** The way to say no, which asks for a reason first. */
  refusal?: { verb: string; job: (reason: string) => Promise<string | void> };
}

/** The buttons of a view, which stay in reach while it scrolls. */
export function Bar({ work, aside, warning, refusal, children }: BarProps): JSX.Element {
  const [refusing, setRefusing] = useState<boolean>();
  const opener = useRef<HTMLButtonElement>(null);
  useEffect(() => void (refusing === false && opener.current?.focus()), [refusing]);
  return (
    <div class="bar">
      {warning}
      <Outcome work={work} />
      {refusal && refusing ? (
        <Form work={work} job={(field) => refusal.job(field('reason'))}>
          <Words label="Reason, which the agent will read" name="reason" focus />
          <div class="buttons">
            <button type="button" onClick={() => setRefusing(false)}>
              Back
            </button>
            <Submit work={work} look="danger">
              {refusal.verb}
            </Submit>
          </div>
        </Form>
      ) : (
        <div class="buttons">
          {aside && <p class="aside">{aside}</p>}
          {refusal && (
            <button ref={opener} type="button" onClick={() => setRefusing(true)}>
              {refusal.verb}…
            </button>
          )}
          {children}
        </div>
      )}
    </div>
  );
}
