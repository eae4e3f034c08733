import type { JSX } from 'preact';
import type { Output } from '../../../../client/verbs/verbs.js';
import { parseRef } from '../../../../domain/base/refs.js';
import type { TaskView } from '../../../../domain/views/views.js';
import type { RequirementPage } from '../../shapes.js';
import { Headline } from '../action/action.js';
import { Grants } from './grants.js';
import { useRead } from '../api/hooks.js';
import { Fields, Section, Title } from '../parts/layout.js';
import { Await, Badge } from '../parts/status.js';
import { Text, When } from '../parts/text.js';

function Branch({ task, page }: { task: TaskView; page: RequirementPage }): JSX.Element {
  const actions = page.actions.filter(({ ref }) => parseRef(ref).task === task.id);
  const children = page.tasks.filter(({ parent }) => parent === task.id);
  const notes = [task.id, task.assignee, task.after.length > 0 && `after ${task.after.join(', ')}`];
  return (
    <li>
      <a class="node" href={`#/tasks/${task.ref}`}>
        <div>
          <strong>
            <Text>{task.goal}</Text>
          </strong>
          <small>{notes.filter(Boolean).join(' · ')}</small>
        </div>
        <Badge word={task.state} />
      </a>
      {actions.length + children.length > 0 && (
        <ul>
          {actions.map((action) => (
            <li key={action.ref}>
              <a class="node" href={`#/actions/${action.ref}`}>
                <div>
                  <Headline action={action} />
                </div>
                <Badge word={action.state} />
              </a>
            </li>
          ))}
          {children.map((child) => (
            <Branch key={child.id} task={child} page={page} />
          ))}
        </ul>
      )}
    </li>
  );
}

function Loaded({ page }: { page: RequirementPage }): JSX.Element {
  const { id, state, goal, owner, openedAt, closedAt, tasks, more } = page;
  const roots = tasks.filter(({ parent }) => !tasks.some((task) => task.id === parent));
  return (
    <article>
      <header>
        <p class="eyebrow">
          <Badge word={state} /> <span class="trail">{id}</span>
        </p>
        <Title>
          <Text>{goal}</Text>
        </Title>
        <Fields
          look="strip"
          rows={[
            ['Owner', owner],
            ['Tasks accepted', `${tasks.filter((task) => task.state === 'accepted').length} of ${tasks.length}`],
            ['Opened', <When at={openedAt} />],
            ['Closed', closedAt && <When at={closedAt} />],
          ]}
        />
      </header>
      <Section title="Tasks and actions">
        <ul class="card tree">
          {roots.map((task) => (
            <Branch key={task.id} task={task} page={page} />
          ))}
          {roots.length === 0 && <li class="quiet">It has no task yet.</li>}
        </ul>
        {more && (
          <p class="quiet">
            Earlier finished actions are left out. For all of them: <code>countersign evidence export {id}</code>
          </p>
        )}
      </Section>
      <Grants page={page} />
    </article>
  );
}

export function RequirementScreen({ id }: { id: string }): JSX.Element {
  return <Await loaded={useRead<RequirementPage>(`requirements/${id}`)}>{(page) => <Loaded page={page} />}</Await>;
}

export function RequirementsScreen(): JSX.Element {
  return (
    <article>
      <Title>Requirements</Title>
      <Await loaded={useRead<Output<'listRequirements'>>('requirements')}>
        {(all) => (
          <ul class="card rows">
            {all.map(({ id, goal, state, needs, startedAt }) => (
              <li key={id}>
                <div>
                  <a href={`#/requirements/${id}`}>
                    <Text>{goal}</Text>
                  </a>
                  <small>
                    {id} · <When at={startedAt} />
                  </small>
                </div>
                <span class="badges">
                  {[...needs, state].map((word) => (
                    <Badge word={word} />
                  ))}
                </span>
              </li>
            ))}
            {all.length === 0 && <li class="quiet">There is none that you oversee.</li>}
          </ul>
        )}
      </Await>
    </article>
  );
}
