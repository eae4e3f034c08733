import type { JSX } from 'preact';
import { openQuestions } from '../../../../domain/chain/questions.js';
import type { TaskQuestion } from '../../../../domain/chain/task-records.js';
import { whyReportVoid } from '../../../../domain/views/task-status.js';
import type { TaskPage } from '../../shapes.js';
import { useApi } from '../api/api.js';
import { useRead, useWork, type Work } from '../api/hooks.js';
import { ActionRow } from '../parts/action-line.js';
import { Form, Words } from '../parts/controls.js';
import { Fields, Section, Title, Trail } from '../parts/layout.js';
import { Await, Badge, Callout, toneOf } from '../parts/status.js';
import { Text, When } from '../parts/text.js';
import { Criteria, Effects, Review, Summary } from './report.js';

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
      <Form
        work={work}
        job={send}
        verb="Answer"
        about={openQuestions(task).includes(asked) && mayReview ? String(number) : undefined}
      >
        <Words label="Your answer" name="answer" />
      </Form>
    </Section>
  );
}

function Terms({ task }: Pick<TaskPage, 'task'>): JSX.Element {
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
  const work = useWork(`${task.state} ${task.revision}`);
  const accepted = review?.decision === 'accepted';
  return (
    <article>
      <header>
        <p class="eyebrow">
          <Badge word={page.status} /> <Trail to={task.ref} />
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
      {page.why && (
        <Callout tone={toneOf(page.status)} title={`It is ${page.status}`}>
          <Text>{page.why}</Text>
        </Callout>
      )}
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
      {report && <Summary report={report} voided={whyReportVoid(task)} />}
      {task.criteria.length > 0 && <Criteria task={task} />}
      {report && <Effects report={report} />}
      {page.actions.length > 0 && (
        <Section title="Unresolved actions">
          <ul class="card rows">
            {page.actions.map((action) => (
              <ActionRow key={action.ref} action={action} />
            ))}
          </ul>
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
