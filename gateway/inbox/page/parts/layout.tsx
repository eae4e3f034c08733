import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { parseRef } from '../../../../domain/base/refs.js';
import { Text } from './text.js';

export type Parent = { children?: ComponentChildren };

/** A view's heading. The eye and the keyboard start from it, and again whenever its `key` changes. */
export function Title({ children }: Parent): JSX.Element {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    heading.current?.closest('main')?.scrollTo(0, 0);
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
export function Fields({ rows, look }: { rows: [string, ComponentChildren][]; look: 'strip' | 'table' }): JSX.Element {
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
