import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { eventually, startStack } from './support/stack.js';

let stack;
beforeAll(async () => {
  stack = await startStack({ config: { rules: [{ id: 'guard', target: 'api:/guarded', decision: 'approval' }] } });
});
afterAll(() => stack.stop());

test('a reset applies the commands that it reapplies in the order in which a replay delivers them', async () => {
  const task = await stack.task();
  const { ref } = await stack.post(task, '/drop');
  await stack.as('manager').settle({ ref, try: 1, outcome: 'ok', note: 'it is there' });
  await stack.reaches(ref, 'succeeded');
  const workflowId = `countersign/${task.split('/')[0]}`;
  const reset = ['workflow', 'reset', '--workflow-id', workflowId, '--type', 'FirstWorkflowTask', '--reason', 'a test'];
  expect(await stack.temporalCli(reset)).toMatchObject({ code: 0 });

  const names = await eventually(async () => {
    const received = (await stack.journal(task)).flatMap(({ type, name }) => (type === 'command.received' ? name : []));
    return received.length === 3 && received;
  });
  expect(names).toEqual(['requirement.open', 'settle', 'act']);
  await stack.reaches(ref, 'succeeded');
});

test('chains still replay after a query has loaded them with events that no workflow task had seen', async () => {
  const client = await stack.temporal();
  // The worker may get a chain's query or its workflow task first, so there are several.
  const chains = await Promise.all(
    Array.from({ length: 6 }, async () => {
      const task = await stack.task();
      const handle = client.workflow.getHandle(`countersign/${task.split('/')[0]}`);
      // The SDK replays a run's first signal in a way of its own, which hides the fault.
      await handle.signal('look', {});
      const { ref } = await stack.post(task, '/guarded');
      await eventually(async () => (await handle.query('read', { journal: true })).journal.events.length === 0);
      return { task, ref, handle };
    }),
  );
  const each = (work) => Promise.all(chains.map(work));
  await stack.killWorkers();

  // A query to an idle chain gets its history only when a worker takes it. Nothing shows that it is queued.
  const querying = each(({ handle }) =>
    client.withDeadline(Date.now() + 60_000, () => handle.query('read', {})).catch(() => undefined),
  );
  await sleep(500);
  await each(({ ref, handle }) => handle.signal('look', { refs: [ref] }));
  const acting = each(({ task }) => stack.post(task, '/next'));
  await stack.startWorker();
  await querying;
  for (const acted of await acting) expect(acted.state).toBe('succeeded');

  await stack.killWorkers();
  await stack.startWorker();
  for (const acted of await each(({ task }) => stack.post(task, '/last'))) expect(acted.state).toBe('succeeded');
});
