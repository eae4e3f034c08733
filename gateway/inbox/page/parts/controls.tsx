import { type ComponentChildren, type JSX } from 'preact';
import { useEffect, useId, useRef, useState } from 'preact/hooks';
import { limits } from '../../../../domain/base/limits.js';
import { useArmed } from '../api/arming.js';
import type { Work } from '../api/hooks.js';
import type { Parent } from './layout.js';
import { Callout, ErrorNote } from './status.js';

export function Outcome({ work: { fault, note } }: { work: Work }): JSX.Element | null {
  if (fault) return <ErrorNote fault={fault} />;
  return note ? <Callout tone="info" title={note} /> : null;
}

interface ButtonProps extends Parent {
  work: Work;
  job: () => Promise<string | void> | void;
  look?: 'primary' | 'danger' | 'small';
  /** What it decides, where that can change under the same button. */
  about?: string;
  label?: string;
}

/** While it cannot be pressed it stays focusable, which a disabled button would not. */
export function Button({ work, job, look, about, label, children }: ButtonProps): JSX.Element {
  const live = useArmed(about) && !work.busy;
  return (
    <button
      type="button"
      class={look}
      aria-label={label}
      aria-disabled={!live}
      onClick={() => void (live && work.run(job))}
    >
      {children}
    </button>
  );
}

export type Field = (name: string) => string;

interface FormProps extends Parent {
  work: Work;
  job: (field: Field) => Promise<string | void>;
  verb: string;
  look?: 'danger';
  /** What it answers, or nothing once there is nothing to answer. */
  about: string | undefined;
  aside?: ComponentChildren;
  close?: () => void;
}

/** Once something is typed, a form stays until it is sent or discarded, and is sent only for what it was typed for. */
export function Form({ work, job, verb, look, about, aside, close, children }: FormProps): JSX.Element | null {
  const [typedFor, setTypedFor] = useState<string>();
  const [round, setRound] = useState(0);
  const outdated = typedFor !== undefined && typedFor !== about && !work.busy;
  const live = useArmed(about) && !work.busy && !outdated;
  if (about === undefined && typedFor === undefined) return null;
  const reset = (): void => {
    setTypedFor(undefined);
    setRound(round + 1);
    close?.();
  };
  const submit = (event: SubmitEvent & { currentTarget: HTMLFormElement }): void => {
    event.preventDefault();
    const data = new FormData(event.currentTarget);
    const field: Field = (name) => (data.get(name) as string | null)?.trim().toWellFormed() ?? '';
    if (live) void work.run(() => job(field).then((note) => (reset(), note)));
  };
  return (
    <form key={round} onSubmit={submit} onInput={() => setTypedFor(typedFor ?? about)}>
      {outdated && (
        <Callout tone="wait" title="Things changed while you were typing">
          This was not sent. It stays here until you discard it.
        </Callout>
      )}
      {children}
      <div class="buttons">
        {aside && <p class="aside">{aside}</p>}
        {(close ?? outdated) && (
          <Button work={work} job={reset}>
            {outdated ? 'Discard' : 'Back'}
          </Button>
        )}
        {!outdated && (
          <button class={look ?? 'primary'} aria-disabled={!live}>
            {verb}
          </button>
        )}
      </div>
    </form>
  );
}

interface WordsProps {
  label: string;
  name: string;
  focus?: boolean;
  optional?: boolean;
  most?: number;
}

export function Words({ label, name, focus, optional, most = limits.textChars }: WordsProps): JSX.Element {
  const area = useRef<HTMLTextAreaElement>(null);
  useEffect(() => void (focus && area.current?.focus({ preventScroll: true })), []);
  return (
    <label class="field">
      {label}
      <textarea ref={area} name={name} rows={2} required={!optional} maxLength={most} />
    </label>
  );
}

interface ChoiceProps {
  label: string;
  value: string;
  options: [value: string, text: string][];
  set: (value: string) => void;
}

/** What was chosen stays chosen, even when it is no longer offered. */
export function Choice({ label, value, options, set }: ChoiceProps): JSX.Element {
  const id = useId();
  const all = options.some(([known]) => known === value) ? options : [...options, [value, value]];
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select id={id} value={value} onChange={({ currentTarget }) => set(currentTarget.value)}>
        {all.map(([one, text]) => (
          <option key={one} value={one}>
            {text}
          </option>
        ))}
      </select>
    </div>
  );
}
