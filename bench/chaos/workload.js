import { draw, oneOf, weighted } from './dice.js';

/** The path of a request says how the policy and the managers treat it. */
const PATHS = { allowed: 55, capped: 10, once: 10, 'guarded/wanted': 19, 'guarded/unwanted': 3, forbidden: 3 };
/** What the receiver does once it has the request. */
const ANSWERS = { 200: 96, 422: 2, none: 1.5, 504: 0.5 };
const BATCH = { share: 0.08, least: 5, most: 60 };
const CANCELLED_SHARE = 0.08;
const SLOW = { share: 0.3, mostMs: 800 };

/** In cents, so that the checker adds whole numbers. Requests for about twice the cap are made. */
export const capOf = (actions) => Math.ceil(actions / 20) * 25;

export const rulesFor = (actions) => [
  {
    id: 'capped',
    target: 'api:/capped',
    limit: { sum: 'args.json.amount', max: capOf(actions) / 100 },
    decision: 'deny',
  },
  { id: 'once', target: 'api:/once', limit: { per: 'args.json.charge', max: 1 }, decision: 'deny' },
  { id: 'guarded', target: 'api:/guarded/**', decision: 'approval' },
  { id: 'forbidden', target: 'api:/forbidden', decision: 'deny' },
];

/** The agents' calls, which follow from the seed alone: single actions, some cancelled at once, and batches. */
export function planCalls({ seed, actions, tasks }) {
  const calls = [];
  for (let id = 0, planned = 0; planned < actions; id++) {
    const batch = draw(seed, 'batch', id) < BATCH.share;
    const size = batch ? BATCH.least + Math.floor(draw(seed, 'size', id) * (BATCH.most - BATCH.least + 1)) : 1;
    const task = oneOf(tasks, seed, 'task', id);
    const requests = Array.from({ length: size }, () => request(seed, task, planned++));
    calls.push({ id, requests, cancels: !batch && draw(seed, 'cancel', id) < CANCELLED_SHARE });
  }
  return calls;
}

function request(seed, task, number) {
  const key = `k${number}`;
  const answer = weighted(ANSWERS, seed, 'answer', key);
  const afterMs = draw(seed, 'slow', key) < SLOW.share ? Math.ceil(draw(seed, 'delay', key) * SLOW.mostMs) : 0;
  const json = { key, answer: Number(answer) || answer, afterMs };
  // Neighbours share a charge, so they race for it.
  Object.assign(json, {
    amount: Math.ceil(draw(seed, 'amount', key) * 50) / 100,
    charge: `c${Math.floor(number / 25)}`,
  });
  const target = `api:/${weighted(PATHS, seed, 'path', key)}`;
  return { task, key, tool: 'http.request', target, args: { method: 'POST', json } };
}
