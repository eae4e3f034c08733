import { type JSX } from 'preact';
import { useState } from 'preact/hooks';
import { parseRef } from '../../../../domain/base/refs.js';
import { plural } from '../../../../domain/base/text.js';
import type { RequirementPage, TaskLine, TaskStatus } from '../../shapes.js';
import { Gist, Headline } from '../parts/action-line.js';
import { Choice } from '../parts/controls.js';
import { Badge } from '../parts/status.js';
import { Text } from '../parts/text.js';

/** A tree with more tasks than this starts folded, and can be searched. */
const MANY_TASKS = 15;
const STATUSES: TaskStatus[] = ['active', 'blocked', 'reported', 'accepted', 'cancelled', 'stopped'];

export function TaskNode({ task, name = task.id }: { task: TaskLine; name?: string }): JSX.Element {
  const { assignee, after, preferAfter, running, waiting, why } = task;
  const notes = [
    ...[name, assignee, after.length > 0 && `after ${after.join(', ')}`],
    ...[preferAfter.length > 0 && `best after ${preferAfter.join(', ')}`],
    ...[running > 0 && `${running} running`, waiting > 0 && `${waiting} waiting`, why],
  ];
  return (
    <a class="node" href={`#/tasks/${task.ref}`}>
      <div>
        <strong>
          <Text>{task.goal}</Text>
        </strong>
        <small>
          <Text>{notes.filter(Boolean).join(' · ')}</Text>
        </small>
      </div>
      <Badge word={task.status} />
    </a>
  );
}

function Branch({ task, page, folded }: { task: TaskLine; page: RequirementPage; folded: boolean }): JSX.Element {
  const actions = page.actions.filter(({ ref }) => parseRef(ref).task === task.id);
  const children = page.tasks.filter(({ parent }) => parent === task.id);
  const counts = [
    children.length > 0 && plural(children.length, 'subtask'),
    actions.length > 0 && plural(actions.length, 'action'),
  ];
  const inner = (
    <ul>
      {actions.map((action) => (
        <li key={action.ref}>
          <a class="node" href={`#/actions/${action.ref}`}>
            <div>
              <Headline action={action} />
              <Gist highlights={action.highlights} />
            </div>
            <Badge word={action.state} />
          </a>
        </li>
      ))}
      {children.map((child) => (
        <Branch key={child.id} task={child} page={page} folded={folded} />
      ))}
    </ul>
  );
  return (
    <li>
      <TaskNode task={task} />
      {counts.some(Boolean) &&
        (folded ? (
          <details>
            <summary>{counts.filter(Boolean).join(', ')}</summary>
            {inner}
          </details>
        ) : (
          inner
        ))}
    </li>
  );
}

export function Tree({ page }: { page: RequirementPage }): JSX.Element {
  const { tasks } = page;
  const [status, setStatus] = useState('');
  const folded = tasks.length > MANY_TASKS;
  const roots = tasks.filter(({ parent }) => !tasks.some((task) => task.id === parent));
  const having = (wanted: string): TaskLine[] => tasks.filter((task) => task.status === wanted);
  const options = STATUSES.filter((one) => having(one).length > 0).map((one): [string, string] => [
    one,
    `${one} (${having(one).length})`,
  ]);
  return (
    <>
      {folded && (
        <div class="fields">
          <Choice label="Show" value={status} options={[['', `all (${tasks.length})`], ...options]} set={setStatus} />
        </div>
      )}
      <ul class="card tree">
        {(status ? having(status) : roots).map((task) =>
          status ? (
            <li key={task.id}>
              <TaskNode task={task} />
            </li>
          ) : (
            <Branch key={task.id} task={task} page={page} folded={folded} />
          ),
        )}
        {roots.length === 0 && <li class="quiet">It has no task yet.</li>}
      </ul>
    </>
  );
}
