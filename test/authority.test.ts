import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { startStack } from './support/stack.js';

let stack;
beforeAll(async () => {
  stack = await startStack({
    config: {
      resources: { fn: { type: 'caller' } },
      rules: [{ id: 'guard', target: '*:guarded', decision: 'approval' }],
    },
  });
});
afterAll(() => stack.stop());

test('a try that the caller runs is handed out once', async () => {
  const request = { task: await stack.task(), tool: 'function.call', target: 'fn:guarded', key: 'k' };
  const { action } = await stack.as('agent').take(request);
  const taking = stack.as('agent').take({ ...request, until: 'ended' });
  await stack.as('manager').approve({ ref: action.ref, digest: action.digest, wait: '0' });
  expect((await taking).receipt).toEqual(expect.any(String));
  expect((await stack.as('agent').take({ ...request, wait: '0' })).receipt).toBeNull();
  await stack.as('agent').finish({ ref: action.ref, try: 1, outcome: 'succeeded', result: 7 });
  expect(await stack.as('agent').take(request)).toMatchObject({
    receipt: null,
    action: { state: 'succeeded', result: 7 },
  });
});
