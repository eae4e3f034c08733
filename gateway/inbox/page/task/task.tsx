import type { JSX } from 'preact';
import { openQuestions } from '../../../../domain/chain/questions.js';
import type { Citation, Report, TaskQuestion } from '../../../../domain/chain/task-records.js';
import { plural } from '../../../../domain/base/text.js';
import type { TaskView } from '../../../../domain/views/views.js';
import type { TaskPage } from '../../shapes.js';
import { useApi } from '../api/api.js';
import { useRead, useReplaced, useWork, type Work } from '../api/hooks.js';
import { Bar, Button, Form, Submit, Words } from '../parts/controls.js';
import { Bullets, Fields, Section, Title, Trail } from '../parts/layout.js';
import { Await, Badge, Callout } from '../parts/status.js';
import { Text, When } from '../parts/text.js';

function Refs({ refs }: { refs: (Pick<Citation, 'ref'> & Partial<Citation>)[] }): JSX.Element {
  return (
    <ul class="card rows">
      {refs.map(({ ref, state, proof }) => (
        <li>
          <div>
            <a href={`#/actions/${ref}`}>{ref}</a>
            {proof === false && <small>This proves nothing.</small>}
          </div>
          {state && <Badge word={state} />}
        </li>
      ))}
    </ul>
  );
}

function Criteria({ task: { criteria, report, revision } }: { task: TaskView }): JSX.Element {
  // A report answers the criteria of its own revision.
  const answers = report?.revision === revision ? report.criteria : undefined;
  return (
    <Section title="Criteria">
      <ul class="card rows">
        {criteria.map((text, index) => {
          const answer = answers?.findLast(({ criterion }) => criterion === index + 1);
          return (
            <li>
              <div>
                <Text>{text}</Text>
                <small>{answer?.note && <Text>{answer.note}</Text>}</small>
                <small>{answer?.cite.length ? `cites ${answer.cite.join(', ')}` : ''}</small>
              </div>
              {answers && <Badge word={answer ? (answer.met ? 'met' : 'not met') : 'not answered'} />}
            </li>
          );
        })}
      </ul>
    </Section>
  );
}

function Summary({ report: { number, by, at, summary, warnings } }: { report: Report }): JSX.Element {
  return (
    <Section title={`Report ${number}`}>
      <blockquote class="card">
        <Text>{summary}</Text>
        <small>
          The word of {by}, <When at={at} />
        </small>
      </blockquote>
      {warnings.length > 0 && (
        <Callout tone="wait" title="Worth a second look">
          <Bullets items={warnings} />
        </Callout>
      )}
    </Section>
  );
}

function Effects({ report: { citations, omitted, omittedCount } }: { report: Report }): JSX.Element {
  return (
    <>
      {citations.length > 0 && (
        <Section title="Actions that it cites">
          <Refs refs={citations} />
        </Section>
      )}
      {omittedCount > 0 && (
        <Section title="Effects that it leaves out">
          {omitted.length > 0 && <Refs refs={omitted.map((ref) => ({ ref }))} />}
          {omittedCount > omitted.length && <p>And {plural(omittedCount - omitted.length, 'earlier effect')}.</p>}
        </Section>
      )}
    </>
  );
}

interface QuestionProps {
  page: TaskPage;
  asked: TaskQuestion;
  work: Work;
}

function Question({ page: { task, mayReview }, asked, work }: QuestionProps): JSX.Element {
  const api = useApi();
  const { number, by, at, question, answer, answeredBy } = asked;
  const send = (field: (name: string) => string) =>
    api.decide(task.ref, { type: 'task.answer', task: task.id, question: number, answer: field('answer') });
  return (
    <Section title={`Question ${number}`}>
      <blockquote class="card">
        <Text>{question}</Text>
        <small>
          Asked by {by}, <When at={at} />
        </small>
      </blockquote>
      {answer !== undefined && (
        <Callout tone="good" title={`${answeredBy} answered`}>
          <Text>{answer}</Text>
        </Callout>
      )}
      {openQuestions(task).includes(asked) && mayReview && (
        <Form key={number} work={work} job={send}>
          <Words label="Your answer" name="answer" />
          <div class="buttons">
            <Submit work={work}>Answer</Submit>
          </div>
        </Form>
      )}
    </Section>
  );
}

function Review({ page: { task, mayReview }, work }: { page: TaskPage; work: Work }): JSX.Element | null {
  const api = useApi();
  const report = task.state === 'reported' ? task.report?.number : undefined;
  const { before, acknowledge } = useReplaced(report, report?.toString());
  if (!report || !mayReview) return work.fault ? <Bar work={work} /> : null;
  const named = { task: task.id, report };
  const rework = (reason: string) => api.decide(task.ref, { type: 'task.rework', ...named, reason });
  return (
    <Bar
      work={work}
      refusal={before ? undefined : { verb: 'Send back', job: rework }}
      warning={before && <Callout tone="bad" title={`Report ${report} has replaced the one that you were reading`} />}
    >
      {before ? (
        <Button key="read" work={work} job={() => Promise.resolve(acknowledge())}>
          I have read the new one
        </Button>
      ) : (
        <Button work={work} look="primary" job={() => api.decide(task.ref, { type: 'task.accept', ...named })}>
          Accept report {report}
        </Button>
      )}
    </Bar>
  );
}

function Terms({ task }: { task: TaskView }): JSX.Element {
  const { scope, parent, after, preferAfter, used, maxActions, seat } = task;
  return (
    <Section title="Terms">
      <Fields
        look="table"
        rows={[
          ['scope', scope.join('\n')],
          ['part of', parent],
          ['must follow', after.join(', ')],
          ['should follow', preferAfter.join(', ')],
          ['actions released', maxActions ? `${used} of at most ${maxActions}` : String(used)],
          ['pool', seat && `${seat.pool} (${seat.state})`],
        ]}
      />
    </Section>
  );
}

function Loaded({ page }: { page: TaskPage }): JSX.Element {
  const { task } = page;
  const { report, review } = task;
  const work = useWork();
  const accepted = review?.decision === 'accepted';
  return (
    <article>
      <header>
        <p class="eyebrow">
          <Badge word={task.state} /> <Trail to={task.ref} />
        </p>
        <Title key={task.state}>
          <Text>{task.goal}</Text>
        </Title>
        <Fields
          look="strip"
          rows={[
            ['Assignee', task.assignee],
            ['Owner', task.owner],
            ['Revision', String(task.revision)],
            ['Deadline', task.deadline && <When at={task.deadline} />],
          ]}
        />
      </header>
      {review && (
        <Callout
          tone={accepted ? 'good' : 'plain'}
          title={`${review.by} ${accepted ? 'accepted' : 'sent back'} report ${review.report}`}
        >
          {review.reason && <Text>{review.reason}</Text>}
        </Callout>
      )}
      {task.questions?.map((asked) => (
        <Question key={asked.number} page={page} asked={asked} work={work} />
      ))}
      {report && <Summary report={report} />}
      {task.criteria.length > 0 && <Criteria task={task} />}
      {report && <Effects report={report} />}
      {task.actions.length > 0 && (
        <Section title="Unresolved actions">
          <Refs refs={task.actions} />
        </Section>
      )}
      <Terms task={task} />
      <Review page={page} work={work} />
    </article>
  );
}

export function TaskScreen({ id }: { id: string }): JSX.Element {
  return <Await loaded={useRead<TaskPage>(`tasks/${id}`)}>{(page) => <Loaded page={page} />}</Await>;
}
