import type { Admission, Admitted } from '../admission.js';
import type { Decision, Item } from '../events.js';
import { CountersignError, errorOf } from '../../base/fault.js';
import { limits } from '../../base/limits.js';
import type { State } from '../state.js';
import { later } from '../../base/time.js';
import { act } from './act.js';
import { approve, cancel, observe, reject, retry, settle } from './answers.js';
import { abandon, finish } from './caller.js';
import { giveGrant, revokeGrant } from './grants.js';
import { addTask, cancelTask, closeRequirement, openRequirement, reviseTask } from './plan.js';
import { answerQuestion, askQuestion } from './questions.js';
import { reportTask, reviewTask } from './review.js';
import { startTask } from './seats.js';

type Name = Admitted['command']['type'];
type Handler<T extends Name> = (state: State, admitted: Admitted<T>, now: string) => Decision<Item[] | void>;

const handlers: { [T in Name]: Handler<T> } = {
  'requirement.open': openRequirement,
  'requirement.close': closeRequirement,
  'task.add': addTask,
  'task.revise': reviseTask,
  'task.cancel': cancelTask,
  'task.start': startTask,
  'task.report': reportTask,
  'task.accept': reviewTask,
  'task.rework': reviewTask,
  'task.ask': askQuestion,
  'task.answer': answerQuestion,
  'grant.give': giveGrant,
  'grant.revoke': revokeGrant,
  act,
  finish,
  cancel,
  abandon,
  observe,
  approve,
  reject,
  settle,
  retry,
};

/** What follows from one command. A command is applied once; a repeat changes nothing and keeps its first verdict. */
export function* decide(state: State, admission: Admission, now: string): Decision {
  if ('rejected' in admission) return yield { type: 'command.rejected', ...admission.rejected };
  const { command, hash, signer } = admission;
  const { id, by, at: signedAt } = command;
  if (state.verdicts.get(id)?.by) return;

  const { role, key, via } = signer;
  yield { type: 'command.received', id, name: command.type, by, command: hash, role, key, via };
  try {
    checkTimely(state, admission, now);
    if (admission.fault) throw errorOf(admission.fault);
    const items = yield* (handlers[command.type] as Handler<Name>)(state, admission, now);
    yield { type: 'command.applied', id, by, signedAt, items: items ?? [] };
  } catch (error) {
    if (!(error instanceof CountersignError)) throw error;
    // A time from the future is not remembered, or it would outlaw the signer's later commands.
    yield { type: 'command.refused', id, by, signedAt: signedAt < now ? signedAt : now, fault: error.toJSON() };
  }
}

function checkTimely(state: State, { command }: Admitted, now: string): void {
  if (command.at > later(now, limits.clockSkewMs)) {
    const message = `the command is dated ${command.at}, which is in the future`;
    throw new CountersignError('invalid_input', message, "Set the signing machine's clock.");
  }
  if (command.at <= (state.forgotten.get(command.by) ?? '')) {
    const message = `the command of ${command.at} is too old to tell whether it was already applied`;
    throw new CountersignError('wrong_state', message, 'Check its effect, and sign it again if need be.');
  }
}
