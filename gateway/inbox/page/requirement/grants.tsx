import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { newId } from '../../../../domain/base/ids.js';
import { iso } from '../../../../domain/base/time.js';
import type { GrantView } from '../../../../domain/views/views.js';
import type { RequirementPage } from '../../shapes.js';
import { Headline } from '../action/action.js';
import { useApi } from '../api/api.js';
import { useWork, type Work } from '../api/hooks.js';
import { Button, Form, Outcome, Submit } from '../parts/controls.js';
import { Section } from '../parts/layout.js';
import { Badge } from '../parts/status.js';
import { When } from '../parts/text.js';

const HOUR_MS = 3_600_000;

function Grant({ grant, work, mayRevoke }: { grant: GrantView; work: Work; mayRevoke: boolean }): JSX.Element {
  const api = useApi();
  const { id, requirement, task, by, used, count, until, state } = grant;
  return (
    <li>
      <div>
        <Headline action={grant} />
        <small>
          task {task} · from {by} · {used} of {count} used
          {state === 'standing' && (
            <>
              {' · ends '}
              <When at={until} />
            </>
          )}
        </small>
      </div>
      <Badge word={state} />
      {state === 'standing' && mayRevoke && (
        <Button work={work} job={() => api.decide(requirement, { type: 'grant.revoke', grant: id })}>
          Revoke
        </Button>
      )}
    </li>
  );
}

function GrantForm({ id, tasks, work, close }: { id: string; tasks: string[]; work: Work; close: () => void }) {
  const api = useApi();
  const give = async (field: (name: string) => string): Promise<void> => {
    const bounds = { count: Number(field('count')), until: iso(Date.now() + Number(field('hours')) * HOUR_MS) };
    const grant = { id: newId(), task: field('task'), tool: field('tool'), target: field('target'), ...bounds };
    await api.decide(id, { type: 'grant.give', grant });
    close();
  };
  return (
    <Form work={work} job={give}>
      <div class="fields">
        <label class="field">
          Task
          <select name="task">
            {tasks.map((task) => (
              <option key={task}>{task}</option>
            ))}
          </select>
        </label>
        <label class="field">
          Tool
          <input name="tool" required placeholder="file.*" autocapitalize="off" />
        </label>
        <label class="field">
          Target
          <input name="target" required placeholder="app:docs/**" autocapitalize="off" />
        </label>
        <label class="field">
          Actions
          <input name="count" type="number" required min={1} defaultValue="10" />
        </label>
        <label class="field">
          Hours
          <input name="hours" type="number" required min={1} max={24 * 365} defaultValue="8" />
        </label>
      </div>
      <div class="buttons">
        <p class="aside">It also approves what already waits and fits.</p>
        <button type="button" onClick={close}>
          Back
        </button>
        <Submit work={work}>Give the grant</Submit>
      </div>
    </Form>
  );
}

export function Grants({ page }: { page: RequirementPage }): JSX.Element {
  const { grants, mayGrant } = page;
  const work = useWork();
  const [giving, setGiving] = useState(false);
  const tasks = page.tasks.filter(({ state }) => state === 'active').map(({ id }) => id);
  return (
    <Section title="Standing grants">
      <ul class="card rows">
        {grants.map((grant) => (
          <Grant key={grant.id} grant={grant} work={work} mayRevoke={mayGrant} />
        ))}
        {grants.length === 0 && <li class="quiet">None. A grant approves ahead of time, within bounds.</li>}
      </ul>
      <Outcome work={work} />
      {giving && <GrantForm id={page.id} tasks={tasks} work={work} close={() => setGiving(false)} />}
      {!giving && mayGrant && page.state === 'open' && tasks.length > 0 && (
        <button type="button" onClick={() => setGiving(true)}>
          Give a grant…
        </button>
      )}
    </Section>
  );
}
