import type { JSX } from 'preact';
import type { Output } from '../../../../client/verbs/verbs.js';
import type { RequirementPage } from '../../shapes.js';
import { useRead } from '../api/hooks.js';
import { Fields, Section, Title } from '../parts/layout.js';
import { Await, Badge } from '../parts/status.js';
import { Text, When } from '../parts/text.js';
import { Grants } from './grants.js';
import { Tree } from './tree.js';

function Loaded({ page }: { page: RequirementPage }): JSX.Element {
  const { id, state, goal, owner, openedAt, closedAt, tasks, more } = page;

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
            ['Tasks accepted', `${tasks.filter((task) => task.status === 'accepted').length} of ${tasks.length}`],
            ['Opened', <When at={openedAt} />],
            ['Closed', closedAt && <When at={closedAt} />],
          ]}
        />
      </header>
      <Section title="Tasks and actions">
        <Tree page={page} />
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
