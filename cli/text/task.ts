import { questionsOf } from '../../domain/chain/questions.js';
import type { Report, TaskQuestion } from '../../domain/chain/task-records.js';
import { clip, plural } from '../../domain/base/text.js';
import type { RequirementView, TaskView } from '../../domain/views/views.js';
import { stateText } from './action.js';
import { block, fields, line, lines, paint, type Style } from './output.js';

const GOAL_CHARS = 70;
const COLOURS: Record<TaskView['state'], Style> = {
  active: 'cyan',
  reported: 'yellow',
  accepted: 'green',
  cancelled: 'dim',
};

function reportText({ number, by, summary, criteria, citations, omitted, warnings }: Report): string {
  return lines(
    `\n  ${paint('bold', `Report ${number}`)} by ${by}`,
    block(summary),
    fields([
      ...criteria.map(({ criterion, met, note }): [string, string] => [
        `criterion ${criterion}`,
        `${met ? 'met' : 'not met'}${note ? `: ${line(note)}` : ''}`,
      ]),
      ...citations.map(({ ref, state, proof }): [string, string] => [
        'cites',
        `${ref} ${stateText(state)}${proof ? '' : ' (no proof)'}`,
      ]),
      ['left out', omitted.join(', ')],
      ...warnings.map((warning): [string, string] => ['warning', line(warning)]),
    ]),
  );
}

function seatText({ seat }: TaskView): string | undefined {
  const place = seat?.position ? `, place ${seat.position}` : '';
  return (
    seat &&
    `${seat.pool}: ${seat.state}${place}${seat.overLimit ? ', over its limit' : ''}${seat.until ? `, until ${seat.until}` : ''}`
  );
}

function questionRows({ number, question, by, answer, answeredBy }: TaskQuestion): [string, string][] {
  return [
    [`question ${number}`, `${line(question)} (${by})`],
    [`answer ${number}`, answer === undefined ? 'none' : `${line(answer)} (${answeredBy})`],
  ];
}

export function taskText(task: TaskView): string {
  const { review } = task;
  return lines(
    `${paint('bold', task.ref)}  ${paint(COLOURS[task.state], task.state)}  revision ${task.revision}`,
    fields([
      ['goal', line(task.goal)],
      ['people', `assigned to ${task.assignee}, owned by ${task.owner}`],
      ['scope', line(task.scope.join(', '))],
      ...task.criteria.map((criterion, index): [string, string] => [`criterion ${index + 1}`, line(criterion)]),
      ['parent', task.parent],
      ['after', task.after.join(', ')],
      ['best after', task.preferAfter.join(', ')],
      [
        'actions',
        (task.used > 0 || task.maxActions !== undefined) &&
          `${task.used}${task.maxActions ? ` of ${task.maxActions}` : ''} released`,
      ],
      ['deadline', task.deadline],
      ['pool', seatText(task) ?? task.pool],
      ...questionsOf(task).flatMap(questionRows),
      ['review', review && `${review.decision} by ${review.by}${review.reason ? `: ${line(review.reason)}` : ''}`],
      ...task.actions.map(({ ref, state }): [string, string] => ['unresolved', `${ref} ${stateText(state)}`]),
      ['next', task.next],
    ]),
    task.report && reportText(task.report),
  );
}

function branches(tasks: TaskView[], parent: string | undefined, indent: string): string[] {
  const children = tasks.filter((task) => task.parent === parent);
  return children.flatMap((task, index) => {
    const [fork, stem] = index === children.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
    const after = task.after.length > 0 ? paint('dim', `  after ${task.after.join(', ')}`) : '';
    return [
      `${indent}${fork}${paint('bold', task.id)}  ${paint(COLOURS[task.state], task.state)}  ${task.assignee}  ${line(clip(task.goal, GOAL_CHARS))}${after}`,
      ...task.actions.map(
        ({ ref, state, tool, target }) => `${indent}${stem}· ${ref}  ${stateText(state)}  ${tool} ${line(target)}`,
      ),
      ...branches(tasks, task.id, indent + stem),
    ];
  });
}

export function requirementText({ id, state, done, goal, tasks }: RequirementView): string {
  const next = {
    open: tasks.length === 0 && `add a task: countersign task add ${id}/TASK --goal TEXT --assignee NAME --scope GLOB`,
    done: `${plural(tasks.length, 'task')} and no action unresolved; close it with: countersign requirement close ${id}`,
    closed: undefined,
    terminated: undefined,
  }[state];
  const standing = state === 'closed' && done ? 'done, closed' : state;
  return lines(
    `${paint('bold', id)}  ${standing}  ${line(goal)}`,
    ...branches(tasks, undefined, ''),
    fields([['next', next]]),
  );
}
