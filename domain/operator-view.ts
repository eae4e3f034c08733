import { needsPerson, stateOf } from './action.js';
import type { Origin } from './records.js';
import type { State } from './state.js';
import { clip, reveal } from './text.js';

// What operators read in Temporal's Web UI, which renders it as Markdown with raw HTML and live links.

const SUMMARY_CHARS = 90;
const LISTED_ACTIONS = 20;

/** Text that is shown as it is: nothing inside a code span is markup. */
function literal(text: string, chars: number): string {
  return `\`${clip(reveal(text).replace(/\s+/g, ' ').replaceAll('`', "'"), chars)}\``;
}

export function goalSummary(goal: string): string {
  return literal(goal, SUMMARY_CHARS);
}

/** The label of an activity or a timer that belongs to one try. */
export function tryLabel({ tool, target, ref }: Origin, number: number): string {
  return `${tool} ${literal(target, 50)} ${literal(ref, 120)} try ${number}`;
}

export function currentDetails(state: State): string {
  const needy = [...state.actions.values()].filter((action) => needsPerson(state, action)).slice(0, LISTED_ACTIONS);
  return needy.map((action) => `- ${stateOf(action)}: ${literal(action.origin.ref, 400)}`).join('\n');
}
