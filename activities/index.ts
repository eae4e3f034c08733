import { ApplicationFailure, Context } from '@temporalio/activity';
import type { Sighted } from '../domain/decide/outcomes.js';
import { CountersignError, faultOf, type Fault } from '../domain/fault.js';
import { limits } from '../domain/limits.js';
import { CHAIN_WORKFLOW } from '../domain/protocol.js';
import type { Seat } from '../domain/records.js';
import { workflowIdOf } from '../domain/refs.js';
import { clip } from '../domain/text.js';
import { admit } from './admit.js';
import { dispatch } from './dispatch.js';
import type { Engine, Frame } from './engine.js';
import { begin, survey } from './epochs.js';
import { collect, leave, stow, unstow } from './handover.js';
import { look } from './look.js';
import { noticed, notify } from './notify.js';
import { observe } from './observe.js';
import { readable } from './people.js';
import { prepare } from './prepare.js';
import { recheck } from './recheck.js';
import { reply } from './reply.js';
import { checkpoint, putPages, readPage, seal, verifyCheckpoint } from './seal.js';
import { seat } from './seat.js';

type Work<I, O> = (engine: Engine, frame: Frame, input: I) => Promise<O>;

/** A step's result, or the stored pages of a large one; or the run that the chain is really in, after a reset; or why it cannot be done for now. */
export type Stepped<O> = { value: O } | { pages: string[] } | { run: string } | { trouble: Fault };

/** The run that this activity belongs to. Any client can start an activity, so it must prove to be a chain's own. */
function runOf(frame: Frame | undefined, local: boolean): string {
  const { workflowExecution, workflowType, isLocal } = Context.current().info;
  const own =
    workflowType === CHAIN_WORKFLOW && workflowExecution?.workflowId === workflowIdOf(frame?.requirement ?? '');
  if (own && isLocal === local) return workflowExecution.runId;
  throw ApplicationFailure.nonRetryable('this activity runs only within its own chain', 'forbidden');
}

async function checkStore({ ledger }: Engine, { store, requirement }: Frame): Promise<void> {
  const own = await ledger.id();
  if (store === undefined || store === own) return;
  const message = `${requirement} uses the store ${store}, but this worker has the store ${own}`;
  throw new CountersignError('unavailable', message, 'Give every worker the same COUNTERSIGN_STORE.');
}

export function createActivities(engine: Engine) {
  /** A local activity. Only a worker can give it a result, so the chain believes what it returns. */
  const step =
    <I, O>(work: Work<I, O>, { anyRun = false, isPage = false } = {}) =>
    async (frame: Frame, input: I): Promise<Stepped<O>> => {
      const run = runOf(frame, true);
      if (run !== frame.run && !anyRun) return { run };
      try {
        await checkStore(engine, frame);
        const value = await work(engine, frame, input);
        const text = isPage ? '' : JSON.stringify(value ?? null);
        return Buffer.byteLength(text) > limits.payloadBytes ? { pages: await putPages(engine, text) } : { value };
      } catch (error) {
        const fault = faultOf(error, 'unavailable');
        const trouble = {
          ...fault,
          message: clip(fault.message, limits.textChars),
          help: clip(fault.help, limits.textChars),
        };
        Context.current().log.warn(`${trouble.message}. ${trouble.help}`);
        return { trouble };
      }
    };

  /** A regular activity. It beats while it works, and carries on if the chain stops listening. */
  const errand =
    <I, O>(work: Work<I, O>) =>
    async (frame: Frame, input: I): Promise<O | undefined> => {
      if (runOf(frame, false) !== frame.run) return undefined;
      const context = Context.current();
      const pulse = setInterval(() => context.heartbeat(), limits.heartbeatMs);
      try {
        await checkStore(engine, frame);
        return await work(engine, frame, await unstow(engine, input));
      } finally {
        clearInterval(pulse);
      }
    };

  const viaStore = <I, O>(work: (engine: Engine, input: I) => Promise<O>) =>
    errand(async (_, __, input: I & { slot: string }) => leave(engine, input.slot, await work(engine, input)));

  return {
    steps: {
      begin: step(begin),
      survey: step(survey),
      admit: step(admit),
      recheck: step(recheck),
      look: step(look),
      sighted: step((_, __, { slot }: { slot: string }) => collect<Sighted>(engine, slot)),
      seated: step((_, __, { slot }: { slot: string }) => collect<Seat>(engine, slot)),
      noticed: step(noticed),
      reply: step(reply),
      seal: step(seal),
      checkpoint: step(checkpoint),
      verifyCheckpoint: step(verifyCheckpoint, { anyRun: true }),
      readPage: step(readPage, { anyRun: true, isPage: true }),
      readOn: step(readPage, { isPage: true }),
      stow: step(stow),
      readable: step(readable),
    },
    errands: {
      prepare: viaStore(prepare),
      dispatch: errand(dispatch),
      observe: viaStore(observe),
      seat: viaStore(seat),
      notify: errand(notify),
    },
  };
}

export type Steps = ReturnType<typeof createActivities>['steps'];
export type Errands = ReturnType<typeof createActivities>['errands'];
