import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { limits } from '../../../../domain/base/limits.js';
import type { Work } from '../api/hooks.js';
import type { Parent } from './layout.js';
import { Callout, ErrorNote } from './status.js';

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
