import type { JSX } from 'preact';
import { plural } from '../../../../domain/base/text.js';
import type { Overview, Row, TaskLine } from '../../shapes.js';
import { useRead } from '../api/hooks.js';
import { GROUPS, needsViewer } from '../list/arrange.js';
import { Section, Title } from '../parts/layout.js';
import { Await, Callout } from '../parts/status.js';
import { TaskNode } from '../requirement/tree.js';

/** A section shows this many tasks; their requirements' pages have the rest. */
const MOST_TASKS = 20;

function Tasks({ title, tasks }: { title: string; tasks: TaskLine[] }): JSX.Element | null {
  if (tasks.length === 0) return null;
  return (
    <Section title={title}>
      <ul class="card tree">
        {tasks.slice(0, MOST_TASKS).map((task) => (
          <li key={task.ref}>
            <TaskNode task={task} name={task.ref} />
          </li>
        ))}
        {tasks.length > MOST_TASKS && <li class="quiet">And {plural(tasks.length - MOST_TASKS, 'more task')}.</li>}
      </ul>
    </Section>
  );
}

function Tasking({ overview: { requirements, more, silent } }: { overview: Overview }): JSX.Element {
  const tasks = requirements.flatMap((requirement) => requirement.tasks);
  const working = Map.groupBy(
    tasks.filter(({ status }) => status === 'active'),
    ({ assignee }) => assignee,
  );
  return (
    <>
      {silent.length > 0 && <Callout tone="wait" title={`No answer from ${silent.join(', ')}`} />}
      <Tasks title="Blocked" tasks={tasks.filter(({ status }) => status === 'blocked')} />
      {[...working]
        .sort(([a], [b]) => a.localeCompare(b))
        .map(([name, own]) => (
          <Tasks key={name} title={`${name} is working on`} tasks={own} />
        ))}
      {working.size === 0 && <p class="quiet">Nobody has a task in hand.</p>}
      {more && <p class="quiet">Older open requirements are left out.</p>}
    </>
  );
}

export function OverviewScreen({ rows = [] }: { rows?: Row[] }): JSX.Element {
  const needs = Map.groupBy(rows.filter(needsViewer), ({ group }) => group);
  return (
    <article>
      <Title>Overview</Title>
      <Section title="What needs you">
        <ul class="tiles">
          {[...needs].map(([group, [first, ...rest]]) => (
            <li key={group}>
              <a class="card" href={`#/${first?.kind}s/${first?.ref}`}>
                <b>{rest.length + 1}</b> {GROUPS[group]}
              </a>
            </li>
          ))}
          {needs.size === 0 && <li class="quiet">Nothing.</li>}
        </ul>
      </Section>
      <Await loaded={useRead<Overview>('overview', { everyMs: 5000 })}>
        {(overview) => <Tasking overview={overview} />}
      </Await>
    </article>
  );
}
