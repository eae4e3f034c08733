import { join } from 'node:path';
import { workflowIdOf } from '../../domain/base/refs.js';
import { plural } from '../../domain/base/text.js';
import { enrolmentLink } from '../../home/enrolment.js';
import { EMBEDDED_NAMESPACE } from '../../temporal-config/connection.js';
import { findProgram, onPath } from '../../temporal-config/program.js';
import { fields, lines, paint } from '../text/output.js';
import { stopSignal, withCleanup } from '../stopping.js';
import { withControlLog } from '../control.js';
import { Narrator } from './narrator.js';
import { BIN, setStage, type Stage } from './stage.js';
import { REQUIREMENT, Story, type Ending } from './story.js';

const EXIT_INTERRUPTED = 130;
const LINK_MS = 24 * 3_600_000;

const OPENING = `An agent handles refunds. The server, the workers and the calls are all real.
Beside each step stands the billing service's own count of calls and payments.`;

/** Tells the story in a scratch home. On a terminal it then stays up until Ctrl-C; either way it leaves nothing. */
export async function runDemo(json: boolean): Promise<void> {
  await findProgram({ progress: (text) => console.error(text) });
  const signalled = stopSignal();
  let silent = json;
  const write = (text: string): void => void (silent || console.log(text));
  write(lines(paint('bold', 'Countersign demo'), OPENING));
  await withCleanup(async (defer) => {
    const stage = await setStage(defer);
    const narrator = new Narrator(stage.billing, write);
    const ending = await Promise.race([new Story(stage, narrator).tell(), signalled]);
    if (!ending) {
      // The step that is under way goes on until its processes are gone, and nobody need hear of it.
      silent = true;
      process.exitCode = EXIT_INTERRUPTED;
      return;
    }
    if (json) return console.log(JSON.stringify({ scenes: narrator.scenes, ...ending }));
    narrator.scene('The record can be checked with no server');
    write(evidenceText(ending));
    if (!process.stdout.isTTY) return write('\nTo set up your own: countersign init');
    write(await invitation(stage, ending));
    await signalled;
  });
}

function evidenceText({ evidence: { counts } }: Ending): string {
  const checked = [
    `${counts.entries} linked entries`,
    plural(counts.commands, 'signed command'),
    plural(counts.receipts, 'receipt'),
  ];
  return `   Exported and ${paint('green', 'verified')}: ${checked.join(', ')}.`;
}

async function invitation({ home, ui, gateway }: Stage, { waiting }: Ending): Promise<string> {
  const { link } = await withControlLog(
    home,
    (control) => enrolmentLink(control, 'manager', gateway, { ttlMs: LINK_MS }),
    {},
  );
  const chain = encodeURIComponent(workflowIdOf(REQUIREMENT));
  // In a fresh clone the command is not on PATH.
  const program = onPath('countersign') ? 'countersign' : `node "${BIN}"`;
  return lines(
    `\n${paint('bold', 'Your turn')}: the agent wants to change a page, and you are the manager.`,
    fields([
      ['inbox', link],
      ['or run', `COUNTERSIGN_HOME="${home}" ${program} approve ${waiting}`],
      ['the page', join(home, 'site', 'returns.md')],
      ['Web UI', `${ui}/namespaces/${EMBEDDED_NAMESPACE}/workflows/${chain}`],
    ]),
    '\nCtrl-C stops the demo and removes its home. To set up your own: countersign init',
  );
}
