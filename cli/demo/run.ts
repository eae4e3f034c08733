import { workflowIdOf } from '../../domain/refs.js';
import { EMBEDDED_NAMESPACE } from '../../temporal-config/connection.js';
import { findProgram } from '../../temporal-config/program.js';
import { fields, lines, paint } from '../output.js';
import { stopSignal, withCleanup } from '../stopping.js';
import { Narrator } from './narrator.js';
import { setStage, type Stage } from './stage.js';
import { REQUIREMENT, Story } from './story.js';

const OPENING = `An agent handles refunds. The server, the workers and the calls are all real.
Beside each step stands the billing service's own count of calls and payments.`;

/** Tells the story in a scratch home. On a terminal it then stays up until Ctrl-C; either way it leaves nothing. */
export async function runDemo(json: boolean): Promise<void> {
  await findProgram({ progress: (text) => console.error(text) });
  const signalled = stopSignal();
  let silent = json;
  const write = (text: string): void => void (silent || console.log(text));
  // A step that is under way when Ctrl-C comes fails once its processes are gone, and nobody need hear of it.
  const unlessStopped = <T>(step: Promise<T>): Promise<T | void> => Promise.race([step, signalled]);

  write(lines(paint('bold', 'Countersign demo'), OPENING));
  await withCleanup(async (defer) => {
    const stage = await setStage(defer);
    const narrator = new Narrator(stage.billing, write);
    const story = new Story(stage, narrator);
    const waiting = await unlessStopped(story.tell().then(() => story.leaveRequest()));
    if (!waiting) {
      silent = true;
      process.exitCode = 130;
    } else if (json) console.log(JSON.stringify({ scenes: narrator.scenes }));
    else if (process.stdout.isTTY) {
      write(invitation(stage, waiting.ref));
      await signalled;
    } else write('\nTo set up your own: countersign init');
  });
}

function invitation({ home, ui }: Stage, ref: string): string {
  const chain = encodeURIComponent(workflowIdOf(REQUIREMENT));
  return lines(
    `\n${paint('bold', 'Your turn')}: ${ref} is waiting for a manager.`,
    fields([
      ['Web UI', `${ui}/namespaces/${EMBEDDED_NAMESPACE}/workflows/${chain}`],
      ['terminal', `COUNTERSIGN_HOME=${home} countersign approve ${ref}`],
    ]),
    '\nCtrl-C stops the demo and removes its home. To set up your own: countersign init',
  );
}
