import type { ActionState } from '../../domain/chain/records.js';
import type { ActionView } from '../../domain/views/views.js';
import { stateText } from '../text/action.js';
import { line, paint } from '../text/output.js';
import type { Billing, Count } from './billing.js';

/** The columns of a step add up to less than a terminal's eighty. */
const WIDTH = { what: 42, state: 10, try: 6 };

interface Step extends Count {
  what: string;
  ref: string;
  state: ActionState;
  try: number;
  findings: ActionView['findings'];
}

/** Tells what the engine and the receiver really answered, and keeps it for `--json`. */
export class Narrator {
  readonly scenes: { title: string; steps: Step[] }[] = [];

  constructor(
    private readonly billing: Billing,
    private readonly write: (text: string) => void,
  ) {}

  scene(title: string): void {
    this.scenes.push({ title, steps: [] });
    this.write(`\n${paint('bold', `${this.scenes.length}. ${title}`)}`);
  }

  aside(text: string): void {
    this.write(`   ${paint('dim', line(text))}`);
  }

  step(what: string, { ref, state, try: attempt, findings }: ActionView): void {
    const count = this.billing.countOf(ref);
    const steps = this.scenes.at(-1)?.steps ?? [];
    steps.push({ what, ref, state, try: attempt, findings, ...count });
    const cells = [
      what.padEnd(WIDTH.what),
      stateText(state) + ' '.repeat(Math.max(1, WIDTH.state - state.length)),
      (attempt > 0 ? `try ${attempt}` : '').padEnd(WIDTH.try),
      paint('cyan', `received ${count.received} paid ${count.paid}`),
    ];
    this.write(`   ${cells.join('')}`);
    if (steps.length > 1) return;
    for (const finding of findings) if (finding.class !== 'allow') this.aside(`${finding.class}: ${finding.message}`);
  }
}
