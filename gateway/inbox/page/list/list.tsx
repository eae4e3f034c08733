import type { JSX } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { limits } from '../../../../domain/base/limits.js';
import { openQuestions } from '../../../../domain/chain/questions.js';
import { plural } from '../../../../domain/base/text.js';
import type { Item } from '../../shapes.js';
import { Headline } from '../action/action.js';
import { Text, When } from '../parts/text.js';

const GROUPS = {
  unknown: 'Outcome unknown',
  approval: 'To approve',
  review: 'To review',
  not_run: 'Not run',
  report: 'Reports',
  question: 'Questions',
  blocked: 'Held up',
};
type Group = keyof typeof GROUPS;

function groupOf(item: Item): Group {
  if (item.kind === 'task') return item.state === 'reported' ? 'report' : 'question';
  if (item.state === 'unknown' || item.state === 'not_run') return item.state;
  if (item.blocked) return 'blocked';
  return item.holds.every((hold) => hold.class === 'review') ? 'review' : 'approval';
}

export function isChoosable(item: Item): boolean {
  return ['approval', 'review'].includes(groupOf(item));
}

function linesOf(item: Item): { by: string; at: string; why: string; note?: string } {
  if (item.kind === 'task') {
    const { report, question, assignee, addedAt } = item;
    const open = openQuestions(item).length;
    const note = open > (item.state === 'reported' ? 0 : 1) ? plural(open, 'open question') : undefined;
    return item.state === 'reported' && report
      ? { by: report.by, at: report.at, why: report.summary, note }
      : { by: question?.by ?? assignee, at: question?.at ?? addedAt, why: question?.question ?? '', note };
  }
  const missing = Math.max(0, ...item.holds.map((hold) => hold.missing ?? hold.count));
  const several = missing > 1 || (missing > 0 && item.approvedBy.length > 0);
  const notes = [
    several && `needs ${plural(missing, 'approval')}`,
    item.state === 'waiting' && item.abandoned && 'its caller left',
  ];
  return { by: item.actor, at: item.requestedAt, why: item.reason ?? '', note: notes.filter(Boolean).join(' · ') };
}

interface ListProps {
  items: Item[];
  open: string;
  chosen: string[];
  choose: (refs: string[]) => void;
}

function Entry({ item, open, chosen, choose }: Omit<ListProps, 'items'> & { item: Item }): JSX.Element {
  const { ref } = item;
  const { by, at, why, note } = linesOf(item);
  const isChosen = chosen.includes(ref);
  return (
    <li>
      {isChoosable(item) && (
        <label class="choice">
          <input
            type="checkbox"
            aria-label={`Choose ${ref}`}
            checked={isChosen}
            disabled={!isChosen && chosen.length >= limits.batchActions}
            onChange={() => choose(isChosen ? chosen.filter((other) => other !== ref) : [...chosen, ref])}
          />
        </label>
      )}
      <a href={`#/${item.kind}s/${ref}`} aria-current={ref === open ? 'page' : undefined}>
        <strong>{item.kind === 'task' ? <Text>{item.goal}</Text> : <Headline action={item} />}</strong>
        <span class="why">
          <Text>{why}</Text>
        </span>
        <small>
          {by} · <When at={at} />
          {note && ` · ${note}`}
        </small>
      </a>
    </li>
  );
}

/** J and K open the next item and the one before. No key decides anything. */
function step(event: KeyboardEvent): void {
  const by = { j: 1, k: -1 }[event.key];
  const typing =
    event.target instanceof Element && event.target.matches('textarea, select, input:not([type=checkbox])');
  if (!by || typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const links = [...document.querySelectorAll<HTMLElement>('.list li > a')];
  const next = links[links.findIndex((link) => link.hasAttribute('aria-current')) + by];
  next?.click();
  next?.scrollIntoView({ block: 'nearest' });
}

export function List({ items, ...rest }: ListProps): JSX.Element {
  // Before the first paint, so that no key is lost once the list can be seen.
  useLayoutEffect(() => {
    addEventListener('keydown', step);
    return () => removeEventListener('keydown', step);
  }, []);
  const oldestFirst = items.toSorted((a, b) => linesOf(a).at.localeCompare(linesOf(b).at));
  return (
    <>
      {Object.entries(GROUPS).map(([group, title]) => {
        const members = oldestFirst.filter((item) => groupOf(item) === group);
        return (
          members.length > 0 && (
            <section key={group} class={group}>
              <h2>
                {title} <span class="count">{members.length}</span>
              </h2>
              <ul>
                {members.map((item) => (
                  <Entry key={item.ref} item={item} {...rest} />
                ))}
              </ul>
            </section>
          )
        );
      })}
      {items.length === 0 && <p class="quiet">Nothing needs you.</p>}
      {rest.chosen.length > 0 && rest.open !== 'batch' && (
        <div class="bar buttons">
          <button type="button" onClick={() => rest.choose([])}>
            Clear
          </button>
          <a class="button primary" href="#/batch">
            Read {rest.chosen.length} together
          </a>
        </div>
      )}
    </>
  );
}
