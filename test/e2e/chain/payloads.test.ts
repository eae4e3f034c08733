import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { jsonBytes } from '../../../domain/base/json.js';
import { limits } from '../../../domain/base/limits.js';
import { gatherParts, pagesOf, partOf } from '../../../domain/chain/payloads.js';
import { eventually, startStack } from '../../support/stack.js';

const MIB = 1024 * 1024;
const range = (length) => [...Array(length).keys()];

describe('a value of any size', () => {
  const unit = fc.string({
    unit: fc.constantFrom('a', '"', '\\', '\u0001', 'é', '語', '😀'),
    minLength: 1,
    maxLength: 4,
  });

  test('is cut into pages that each fit a step, and no character is split', () => {
    const holds = (text, length) => {
      const whole = JSON.stringify(text.repeat(length));
      const pages = pagesOf(whole);
      return (
        pages.join('') === whole && pages.every((page) => page.isWellFormed() && jsonBytes(page) <= limits.payloadBytes)
      );
    };
    fc.assert(fc.property(unit, fc.integer({ min: 0, max: 400_000 }), holds), { numRuns: 20 });
  });

  test('is answered in parts that each fit a query', async () => {
    const holds = async (text, length) => {
      const answer = { tasks: [text.repeat(length)] };
      const whole = await gatherParts(async (offset) => {
        const part = partOf(answer, offset, 1000);
        expect(jsonBytes(part.part ?? part)).toBeLessThanOrEqual(1000);
        return part;
      });
      expect(whole).toEqual(answer);
    };
    await fc.assert(fc.asyncProperty(unit, fc.integer({ min: 0, max: 1000 }), holds), { numRuns: 30 });
  });

  test('is not put together from the parts of two answers', async () => {
    expect(
      await gatherParts(async (offset) => partOf({ tasks: [`${offset}`.repeat(500)] }, offset, 100)),
    ).toBeUndefined();
  });
});

describe('a chain at the stated limits', () => {
  let stack;
  const warnings = range(60).map((n) => ({
    id: `w${n}`,
    target: 'api:/loud/**',
    decision: 'warn',
    message: '語'.repeat(500),
  }));
  const rules = [{ id: 'guard', target: 'api:/{guarded,loud}/**', decision: 'approval' }, ...warnings];
  beforeAll(async () => {
    stack = await startStack({ config: { rules } });
  });
  afterAll(() => stack.stop());

  /** A scope of about this many characters that covers the receiver. */
  const scopeOf = (chars, letter) => [
    'api:**',
    ...range(Math.floor(chars / 950)).map((n) => `api:/${n}${letter.repeat(940)}`),
  ];
  const requests = (task, count, folder) =>
    range(count).map((n) => ({
      task,
      key: `k${n}`,
      tool: 'http.request',
      target: `api:/${folder}/${n}`,
      args: { method: 'POST' },
    }));

  async function nested(id, depth, scope) {
    const terms = { goal: 'a task', assignee: 'agent', scope, criteria: ['it works'] };
    const tasks = range(depth).map((n) => ({ ...terms, id: `t${n}`, parent: n ? `t${n - 1}` : undefined }));
    await stack.as('lead').openRequirement({ id, goal: 'a requirement' });
    for (const { id: own, ...task } of tasks) await stack.as('lead').addTask({ task: `${id}/${own}`, ...task });
    return `${id}/t${depth - 1}`;
  }

  async function grant(id, count, target, more) {
    const one = (n) =>
      stack
        .as('manager')
        .giveGrant({ id: `${more}${n}`, task: `${id}/t0`, tool: '*', target, until: '1h', count: 100 });
    return Promise.all(range(count).map(one));
  }

  /** Approves what waits, and checks that each is sent once, and that no workflow task came near a limit. */
  async function runsThrough(id, asked) {
    const approvals = asked.filter(({ state }) => state === 'waiting').map(({ ref, digest }) => ({ ref, digest }));
    if (approvals.length > 0) await stack.as('manager').approveAll({ approvals, wait: '0' });
    const sent = async () => (await stack.receiver.deliveries()).filter(({ ref }) => ref.startsWith(`${id}/`));
    await eventually(async () => (await sent()).length >= asked.length, 'every delivery', 100_000);
    await stack.reaches(asked.at(-1).ref, 'succeeded');
    expect((await sent()).map(({ ref }) => ref).sort()).toEqual(asked.map(({ ref }) => ref).sort());

    for await (const { workflowId, runId } of (await stack.temporal()).workflow.list({
      query: `WorkflowId = 'countersign/${id}'`,
    })) {
      const { events } = await (await stack.temporal()).workflow.getHandle(workflowId, runId).fetchHistory();
      const sizes = events.map((event) => event.constructor.encode(event).finish().length);
      expect(Math.max(...sizes)).toBeLessThan(MIB);
    }
  }

  test('runs 100 approved actions under three nested scopes of 6,700 characters', async () => {
    const task = await nested('scopes', 3, scopeOf(6700, 'x'));
    await runsThrough(
      'scopes',
      await stack.as('agent').actAll({ actions: requests(task, 100, 'guarded'), wait: '90s' }),
    );
  });

  test('runs a batch of 100 beside 100 grants', async () => {
    const task = await nested('grants', 1, ['api:**']);
    await grant('grants', limits.grants, 'api:/guarded/**', 'g');
    await runsThrough(
      'grants',
      await stack.as('agent').actAll({ actions: requests(task, 100, 'guarded'), wait: '90s' }),
    );
  });

  test('runs an action whose facts alone are larger than a step, and shows grants that are larger than an answer', async () => {
    const task = await nested('deep', limits.taskDepth, scopeOf(7900, '\u0001'));
    const target = `api:/${'\u0001'.repeat(1000)}`;
    for (const round of ['a', 'b', 'c']) {
      const given = await grant('deep', limits.grants, target, round);
      if (round !== 'c')
        await Promise.all(given.map(({ id }) => stack.as('manager').revokeGrant({ id: 'deep', grant: id })));
    }
    expect((await stack.as('lead').showRequirement({ id: 'deep' })).grants).toHaveLength(300);
    await runsThrough('deep', await stack.as('agent').actAll({ actions: requests(task, 2, 'guarded'), wait: '90s' }));
  });

  test('answers ten large batches at once', async () => {
    const task = await nested('loud', 1, ['api:**']);
    const actions = requests(task, 6, 'loud');
    const asked = await stack.as('agent').actAll({ actions, wait: '90s' });
    const again = await Promise.all(range(10).map(() => stack.as('agent').actAll({ actions })));
    expect(again.flat().map(({ findings }) => findings.length)).toEqual(Array(60).fill(61));
    await runsThrough('loud', asked);
  });
});
