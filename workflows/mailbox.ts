import {
  ApplicationFailure,
  CancellationScope,
  condition,
  defineSignal,
  defineUpdate,
  setDefaultSignalHandler,
  setHandler,
} from '@temporalio/workflow';
import type { Mail } from '../activities/authenticate.js';
import { stateOf } from '../domain/action.js';
import { refsIn, type Admission } from '../domain/admission.js';
import { answer, emptyAnswer } from '../domain/answer.js';
import { faultOf, type Fault } from '../domain/fault.js';
import { checkJson, isObject, jsonBytes } from '../domain/json.js';
import { limits } from '../domain/limits.js';
import { signalCommands, updateCommands, type Answer, type Question } from '../domain/protocol.js';
import type { Core } from './core.js';
import { GARBLED } from './payload-converter.js';

/** A command that is received and not yet applied. An update has a sender who waits for `settle`. */
export interface Letter {
  mail: Mail;
  settle?: (outcome: Admission | Answer) => void;
}

/** Commands that can never stop a try, and so hold none up. */
const HARMLESS: string[] = [
  'act',
  'approve',
  'finish',
  'observe',
  'grant.give',
  'task.add',
  'task.start',
  'task.ask',
  'task.answer',
];

function read(name: string, payload: unknown): Mail {
  const refuse = (fault: Fault): Mail => ({ name, fault });
  if (payload === GARBLED) {
    return refuse({ code: 'invalid_input', message: 'the payload is not JSON', help: 'Send a signed command.' });
  }
  try {
    // The exact depth is checked with the signature; this only keeps the stack safe until then.
    checkJson(payload, 'the command', 2 * limits.requestDepth);
  } catch (error) {
    return refuse(faultOf(error));
  }
  if (jsonBytes(payload) <= limits.commandBytes) return { name, payload };
  return refuse({ code: 'too_large', message: `a command is at most ${limits.commandBytes} bytes`, help: 'Split it.' });
}

/** Takes commands in history order. Handlers only queue: one that awaited an activity could be overtaken. */
export class Mailbox {
  letters: Letter[] = [];
  /** Counts all that ever arrived. */
  received = 0;
  /** While the run hands over, senders of updates are told to come again. */
  closed = false;
  /** The workflow was cancelled, which closes the requirement once the commands before it are applied. */
  cancelled = false;
  private updates = 0;

  /** The opening command is the workflow's input, so that even a reset to the start keeps it. */
  constructor(
    private readonly core: Core,
    opening: { payload: unknown } | undefined,
  ) {
    if (opening) this.post({ mail: read('requirement.open', opening.payload) });
    for (const name of signalCommands) {
      setHandler(defineSignal<[unknown]>(name), (payload) => this.post({ mail: read(name, payload) }));
    }
    for (const name of updateCommands) {
      const handle = (payload: unknown, patience: unknown): Promise<Answer> =>
        CancellationScope.nonCancellable(() =>
          this.serve({ name, payload }, isObject(patience) && patience.linger === true),
        );
      setHandler(defineUpdate<Answer, [unknown, unknown]>(name), handle, {
        // What a validator refuses never reaches the history.
        validator: (...[payload]: [unknown, unknown]) => {
          const { fault } = read(name, payload);
          if (fault) throw ApplicationFailure.nonRetryable(fault.message, fault.code, fault);
        },
      });
    }
    setDefaultSignalHandler(() => core.alarm.ring());
  }

  post(letter: Letter): void {
    this.letters.push(letter);
    this.received += 1;
    this.core.alarm.ring();
  }

  cancel(): void {
    this.cancelled = true;
    this.received += 1;
    this.core.alarm.ring();
  }

  /** Whether a command that could stop a try is still to be applied. */
  get mayStop(): boolean {
    return this.letters.some(({ mail }) => !HARMLESS.includes(mail.name));
  }

  /** Answers every waiting update without applying it. Signals stay: nobody would send them again. */
  turnAway(reply: Partial<Answer>): void {
    for (const { settle } of this.letters) settle?.({ ...emptyAnswer(), ...reply });
    this.letters = this.letters.filter(({ settle }) => !settle);
  }

  private async serve(mail: Mail, linger: boolean): Promise<Answer> {
    if (this.closed) return { ...emptyAnswer(), again: 'continuing' };
    this.updates += 1;
    const outcome = await new Promise<Admission | Answer>((settle) => this.post({ mail, settle }));
    const reply = 'command' in outcome || 'rejected' in outcome ? await this.reply(outcome, linger) : outcome;
    this.updates -= 1;
    return reply;
  }

  private async reply(admission: Admission, linger: boolean): Promise<Answer> {
    if ('rejected' in admission) return { ...emptyAnswer(), verdict: { fault: admission.rejected.fault } };
    const { core } = this;
    const { command } = admission;
    const joined = core.state.verdicts.get(command.id)?.items?.flatMap((item) => item.joined ?? []) ?? [];
    const refs = command.type === 'task.report' ? [] : [...refsIn(command), ...joined];
    const question: Question = { command: command.id, actions: refs };

    // The journal is sealed within moments, which bounds this wait with no timer of its own.
    const mustGo = (): boolean => this.closed || this.updates > limits.lingeringUpdates || core.unsealed.length === 0;
    const runs = (ref: string): boolean => {
      const action = core.state.actions.get(ref);
      return action !== undefined && stateOf(action) === 'running' && !action.tries.at(-1)?.dispatch;
    };
    if (linger) await condition(() => mustGo() || !refs.some(runs));
    return answer(core.state, question, limits.stepBytes);
  }
}
