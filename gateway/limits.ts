import { finished } from 'node:stream/promises';
import type { HttpBindings } from '@hono/node-server';
import { getConnInfo } from '@hono/node-server/conninfo';
import type { Context, MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { LRUCache } from 'lru-cache';
import { CountersignError } from '../domain/base/fault.js';
import { tooManyValues } from '../domain/base/json.js';
import { limits } from '../domain/base/limits.js';
import { decodeText } from '../home/files.js';
import type { ControlLog } from '../home/control/log.js';
import { principalOf } from './bearer.js';
import { holdsMoreValues } from './body-values.js';
import { Problem } from './problem.js';

/** Room for a batch, and for a request of the largest size whose every character is written as an escape. */
const BODY_MIB = 8;
const BODY_BYTES = BODY_MIB * 1024 * 1024;
/** Several times what one chain can carry out, so that only a runaway loop meets it. */
export const DEFAULT_REQUESTS_A_SECOND = 500;
const BURST_SECONDS = 10;
const HEAR_OUT_MS = 5000;
const REMEMBERED_CALLERS = 10_000;

function refuseBody(): never {
  throw new CountersignError(
    'too_large',
    `the body is past the limit of ${BODY_MIB} MiB, and one request in it may be ${limits.requestBytes / 2 ** 20} MiB`,
    'Split a batch. Put large content in a file and use file.copy.',
  );
}

/** These take one signed command or less, and read it before they know who sends it. */
const COMMAND_ROUTES = /^\/(v1\/commands$|inbox\/)/;
/** Room for a command whose every character is written as an escape. */
const COMMAND_BODY_BYTES = 6 * limits.commandBytes;

/** Refuses, before any route parses it, a body that is past what the route could accept. */
async function weigh({ req }: Context): Promise<void> {
  if (!req.raw.body) return;
  const bytes = new Uint8Array(await req.raw.clone().arrayBuffer());
  const text = decodeText(bytes, 'the body');
  if (COMMAND_ROUTES.test(req.path)) {
    if (text.length > COMMAND_BODY_BYTES || holdsMoreValues(text, limits.commandBytes))
      throw new CountersignError('too_large', `a command is at most ${limits.commandBytes} bytes`, 'Split it.');
  } else if (
    holdsMoreValues(text, limits.inputValues, req.path === '/v1/batches/actions' ? limits.unfinishedActions : 0)
  ) {
    throw tooManyValues('the body', limits.inputValues);
  }
}

export function limitBody(): MiddlewareHandler {
  // Hono's own check makes a stream of every body, which a declared length does not need.
  const whileReading = bodyLimit({ maxSize: BODY_BYTES, onError: refuseBody });
  return (context, next) => {
    const weighed = (): Promise<void> => weigh(context).then(next);
    if (context.req.header('transfer-encoding')) return whileReading(context, weighed);
    const length = Number(context.req.header('content-length'));
    if (length > BODY_BYTES) refuseBody();
    return length > limits.commandBytes ? weighed() : next();
  };
}

/** Many clients read nothing until their body is sent, and would see a broken pipe in place of an early refusal. */
export const hearOut: MiddlewareHandler = async (context, next) => {
  await next();
  const { incoming } = context.env as HttpBindings;
  if (context.res.status < 400 || incoming.complete || !incoming.headers['content-length']) return;
  await finished(incoming.resume(), { signal: AbortSignal.timeout(HEAR_OUT_MS) }).catch(() => undefined);
};

/** A bucket for each principal, and one for each address that shows no good token: nobody can drain another's. */
export function limitRate(control: ControlLog, perSecond: number): MiddlewareHandler {
  const burst = perSecond * BURST_SECONDS;
  const buckets = new LRUCache<string, { left: number; at: number }>({ max: REMEMBERED_CALLERS });
  return (context, next) => {
    const caller = principalOf(control.known, context.req.raw) ?? `the address ${getConnInfo(context).remote.address}`;
    const now = performance.now();
    const { left: before, at } = buckets.get(caller) ?? { left: burst, at: now };
    const left = Math.min(burst, before + ((now - at) / 1000) * perSecond);
    if (left < 1) {
      const message = `${caller} is past the limit of ${perSecond} requests a second`;
      const help =
        'This request was not carried out; send it again in a second. Use "wait" instead of polling, or raise --rate-limit.';
      throw new Problem(429, { code: 'unavailable', message, help }, { 'retry-after': '1' });
    }
    buckets.set(caller, { left: left - 1, at: now });
    return next();
  };
}
