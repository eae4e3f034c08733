import type { ComponentChild, JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import { reveal } from '../../../../domain/base/text.js';

/** Past this many, invisible characters are still spelt out, but no longer each in an element of its own. */
const MOST_MARKS = 2000;

function marked(text: string): ComponentChild[] {
  const parts: ComponentChild[] = [];
  let done = 0;
  for (const { 0: char, index } of text.matchAll(/[^\n -~]/gu)) {
    if (parts.length >= 2 * MOST_MARKS) break;
    const spelt = reveal(char);
    if (spelt === char) continue;
    parts.push(text.slice(done, index), <mark title="An invisible character">{spelt}</mark>);
    done = index + char.length;
  }
  return [...parts, reveal(text.slice(done))];
}

/** Anyone else's words: whole, as text, with invisible characters spelt out, and unable to reorder what is around. */
export function Text({ children }: { children: string }): JSX.Element {
  return (
    <bdi class="text" dir="ltr">
      {useMemo(() => marked(children), [children])}
    </bdi>
  );
}

const relative = new Intl.RelativeTimeFormat('en', { style: 'short' });
const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

/** A time as it is said: "5 min. ago". */
export function When({ at }: { at: string }): JSX.Element {
  const ms = Date.parse(at) - Date.now();
  const [unit, size = 1] = UNITS.find(([, length]) => Math.abs(ms) >= length) ?? [];
  const near = ms > 0 ? 'within a minute' : 'just now';
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {unit ? relative.format(Math.round(ms / size), unit).replace('.', '') : near}
    </time>
  );
}
