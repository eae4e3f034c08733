import { endedFault, sendSigned } from '../../client/temporal/session.js';
import type { Output } from '../../client/verbs/verbs.js';
import { JsonMap } from '../../domain/base/names.js';
import { validate } from '../../domain/base/validate.js';
import { forbid } from '../../domain/chain/admission.js';
import { Command, signed, type Signed } from '../../domain/chain/commands.js';
import type { Visit } from './reads/visit.js';

/** What the page sends beside the decisions that `submit` takes. */
const UPDATES: Command['type'][] = ['task.accept', 'task.rework', 'task.answer', 'task.cancel', 'cancel', 'observe'];

/** Passes on a command that the viewer's browser signed. The chain verifies the signature, and decides. */
export async function passOn({ session, viewer, verbs }: Visit, given: unknown): Promise<Output<'submit'>> {
  const command = validate(signed(JsonMap), given, 'not a signed command');
  const body = validate(Command, command.body, 'the command');
  if (body.by !== viewer.name) forbid(`${viewer.name} may not send a command of ${body.by}`, 'Sign in as them.');
  if (!UPDATES.includes(body.type)) return verbs.submit({ command });
  // The chain lets any principal ask for an observation.
  if (body.type === 'observe') await verbs.show({ ref: body.ref });
  if (await sendSigned(session, command as unknown as Signed<Command>)) return [];
  throw await endedFault(session, body.requirement);
}
