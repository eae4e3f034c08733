import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { hearingSilence } from '../../../client/temporal/silent.js';
import { audit } from '../../support/evidence.js';
import { eventually, startStack } from '../../support/stack.js';

let stack;
beforeAll(async () => {
  const rules = [
    { id: 'one', target: 'api:/one/**', decision: 'approval' },
    { id: 'two', target: 'api:/two/**', decision: 'approval', approvers: { count: 2 } },
  ];
  stack = await startStack({ config: { rules } });
});
afterAll(() => stack.stop());

const idOf = (task) => task.split('/')[0];
const workflowOf = async (task) => (await stack.temporal()).workflow.getHandle(`countersign/${idOf(task)}`);
const approve = (name, { ref, digest }) => stack.as(name).approve({ ref, digest });
const terms = { tool: 'http.request', target: 'api:/one/**', until: '1h', count: 5 };

describe('a principal file that cannot be read', () => {
  const faults = { damaged: (file) => writeFileSync(file, '{"type": "princ'), missing: (file) => rmSync(file) };

  async function without(name, fault, meanwhile) {
    const file = join(stack.home, 'principals', `${name}.json`);
    const text = readFileSync(file);
    faults[fault](file);
    return meanwhile().finally(() => writeFileSync(file, text));
  }

  test.each(Object.keys(faults))('when %s, holds up that grant and that approval alone', async (fault) => {
    const [task, name] = [await stack.task(), `boss-${fault}`];
    await stack.as(name, 'manager').giveGrant({ task, ...terms });
    const twice = await stack.post(task, '/two/a');
    await approve(name, twice);

    const granted = await without(name, fault, async () => {
      expect(await stack.post(task, '/free')).toMatchObject({ state: 'succeeded' });
      const [first, second] = [await stack.post(task, '/one/a'), await stack.post(task, '/one/b')];
      await approve('manager', first);
      await stack.reaches(first.ref, 'succeeded');
      expect(await approve('manager', twice)).toMatchObject({ state: 'waiting' });
      expect(await stack.as('agent').show({ ref: second.ref })).toMatchObject({
        state: 'waiting',
        holds: [{ rule: 'one' }],
      });
      return second;
    });

    await stack.reaches(granted.ref, 'succeeded');
    expect((await stack.reaches(twice.ref, 'succeeded')).approvedBy).toEqual([name, 'manager']);
    expect((await audit(stack, task)).report).toMatchObject({ verified: true, problems: [] });
  });

  test('keeps an approval that arrives meanwhile, and takes the commands behind it', async () => {
    const task = await stack.task();
    const { ref, digest } = await stack.post(task, '/one/a');
    stack.as('late', 'manager');
    const { stdout } = await stack.cli(['approve', ref, '--digest', digest, '--print', '--as', 'late']);
    await without('late', 'damaged', async () => {
      await (await workflowOf(task)).signal('approve', JSON.parse(stdout));
      expect(await stack.post(task, '/free')).toMatchObject({ state: 'succeeded' });
      expect(await stack.as('agent').show({ ref })).toMatchObject({ state: 'waiting' });
    });
    expect(await stack.reaches(ref, 'succeeded')).toMatchObject({ approvedBy: ['late'] });
  });

  test('is no revocation of an actor', async () => {
    const task = await stack.task();
    const held = await stack.post(task, '/one/a');
    await without('agent', 'missing', async () => {
      await approve('manager', held);
      const { blocked, state } = await stack.as('manager').show({ ref: held.ref });
      expect([state, blocked?.message]).toEqual(['waiting', expect.stringContaining('agent.json is missing')]);
    });
    await stack.reaches(held.ref, 'succeeded');
  });
});

test('a grant for a tool or a resource that does not exist is refused, with the nearest name', async () => {
  const task = await stack.task();
  const give = (more) => stack.as('manager').giveGrant({ task, ...terms, ...more });
  await expect(give({ tool: 'http.requst' })).rejects.toMatchObject({
    code: 'not_found',
    help: 'Did you mean "http.request"?',
  });
  await expect(give({ target: 'apii:/**' })).rejects.toMatchObject({ code: 'not_found', help: 'Did you mean "api"?' });
  expect(await give({ tool: '{file,http}.*', target: 'a*:**' })).toMatchObject({ state: 'standing' });
});

test('a requirement that is closed while its last try runs has one journal, whatever arrives as it ends', async () => {
  const task = await stack.task();
  const { ref } = await stack.post(task, '/hang', { wait: '0' });
  await eventually(async () => (await stack.receiver.deliveries({ ref })).length);
  await stack.as('lead').closeRequirement({ id: idOf(task) });

  const workflow = await workflowOf(task);
  const hinting = (async () => {
    while (
      await workflow.signal('look', { refs: [] }).then(
        () => true,
        () => false,
      )
    );
  })();
  await stack.receiver.release();
  await Promise.all([workflow.result(), hinting]);

  const { records, events } = await audit(stack, task);
  expect(records.filter(({ type }) => type === 'branch')).toEqual([]);
  expect(events.filter(({ type }) => type === 'try.answered')).toHaveLength(1);
});

test('a chain that does not answer costs a list no other rows, and is named', async () => {
  const task = await stack.task();
  const { ref } = await stack.post(task, '/one/listed');
  const { taskQueue } = await (await workflowOf(task)).describe();
  // It waits for a store that no worker has.
  const silent = await (
    await stack.temporal()
  ).workflow.start('chain', {
    workflowId: 'countersign/silent',
    taskQueue,
    args: [{ resume: { body: { store: 'another' } } }],
    memo: { countersign: { goal: 'a goal', inbox: null } },
    searchAttributes: { CountersignState: ['open'], CountersignNeeds: ['waiting'], CountersignReady: ['agent'] },
  });
  const lists = [
    [() => stack.as('manager').inbox(), ref],
    [() => stack.as('manager').listActions(), ref],
    [() => stack.as('agent').readyTasks(), task],
  ];
  for (const [list, row] of lists) {
    await eventually(async () => {
      const { value, silent: named } = await hearingSilence(list);
      return value.some((one) => one.ref === row) && named.join() === 'silent';
    }, String(list));
  }
  const { json, stderr } = await stack.cli(['inbox', '--json']);
  expect(json.map((item) => item.ref)).toContain(ref);
  expect(stderr).toContain('No answer came from silent');
  await silent.terminate();
});
