import type { Executor } from './executor.js';

/** Actions that the caller runs. There is nothing to resolve, and the engine never sends them. */
export const caller: Executor<'caller'> = {
  quick: () => true,
  prepare: ({ request }) =>
    Promise.resolve({
      targets: [request.target],
      resolution: {},
      observed: {},
      commit: { request: 'observed' },
      read: false,
      locks: [],
    }),
  send: () => Promise.resolve({ state: 'not_run', reason: 'only its caller can run it' }),
};
