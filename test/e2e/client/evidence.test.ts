import { readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { trustOfHome, writeEvidence } from '../../../client/evidence/file.js';
import { Backend } from '../../../client/temporal/session.js';
import { localSigner, signCommand, signForRef } from '../../../client/signer.js';
import { Story } from '../../../domain/views/explain.js';
import { hashOf } from '../../../domain/base/hash.js';
import { link } from '../../../domain/evidence/journal.js';
import { ownKey, rotateEngineKey } from '../../../home/installation.js';
import { ensureKey } from '../../../home/keys.js';
import { revokePrincipal } from '../../../home/principals.js';
import { sign } from '../../../home/signatures.js';
import { initHome } from '../../../home/starter.js';
import { audit, mended, unbranched, verifyRecords } from '../../support/evidence.js';
import { eventually, run, startStack } from '../../support/stack.js';

const rules = [
  { id: 'guard', target: 'api:/guarded/**', decision: 'approval' },
  { id: 'pair', target: 'api:/pair', decision: 'approval', approvers: { count: 2 } },
  { id: 'never', target: 'api:/never', decision: 'deny' },
  { id: 'watch', target: 'api:/watched', decision: 'deny', mode: 'observe' },
  { id: 'big', target: 'api:/refunds', when: 'args.json.amount > 100', decision: 'approval' },
];

let stack;
/** One closed requirement in which nearly everything has happened. */
let task, story, trust;
let deleted;
const refund = (amount) => ({ args: { method: 'POST', json: { amount } } });
const sayYes = ({ ref, digest }, name) => stack.as(name).approve({ ref, digest });
/** A signal's sender waits only a few seconds for a worker, so its effect is awaited apart. */
const approve = (action, name = 'manager') => sayYes(action, name).then(() => stack.reaches(action.ref, 'succeeded'));
const handleOf = async (ref) => (await stack.temporal()).workflow.getHandle(`countersign/${ref.split('/')[0]}`);
const facts = ({ rows }) =>
  rows.filter(({ abandoned }) => !abandoned).map(({ kind, by, verified }) => `${kind} ${by}${verified ? '' : '?'}`);

async function close(ref) {
  await stack.as('lead').closeRequirement({ id: ref.split('/')[0] });
  await (await handleOf(ref)).result();
}

beforeAll(async () => {
  stack = await startStack({ config: { resources: { fn: { type: 'caller' } }, rules } });
  task = await stack.task();
  const [agent, manager] = [stack.as('agent'), stack.as('manager')];
  stack.as('leaver', 'manager');
  await stack.post(task, '/never', { key: 'denied' });
  await stack.post(task, '/watched', { key: 'watched' });
  await stack.post(task, '/refunds', { key: 'small', ...refund(50) });
  await stack.post(task, '/echo', { key: 'large', args: { method: 'POST', body: 'line\u2028'.repeat(4000) } });
  await agent.act({ task, tool: 'file.write', target: 'app:=1+1.txt', args: { content: 'new' }, key: 'file' });

  const pair = await stack.post(task, '/pair', { key: 'pair' });
  const printed = await stack.cli(['approve', pair.ref, '--digest', pair.digest, '--print', '--as', 'agent']);
  const forged = JSON.parse(printed.stdout);
  await (await handleOf(task)).signal('approve', { ...forged, body: { ...forged.body, by: 'manager' } });
  await (await handleOf(task)).signal('approve', 'nonsense');
  await sayYes(pair, 'agent').catch(({ code }) => expect(code).toBe('forbidden'));
  await sayYes(pair, 'manager');
  await approve(pair, 'leaver');
  revokePrincipal(stack.home, 'leaver');

  const { ref } = await stack.post(task, '/flaky', { key: 'retried' });
  await stack.as('operator').settle({ ref, try: 1, outcome: 'not_run', note: '=cmd|"it is not in the log"' });
  await manager.retry({ ref, try: 2 });
  await stack.reaches(ref, 'succeeded');

  const request = { task, tool: 'http.request', args: { method: 'POST' } };
  const batch = await agent.actAll({ actions: [1, 2, 3].map((n) => ({ ...request, target: `api:/guarded/${n}` })) });
  await manager.approveAll({ approvals: batch.slice(1).map(({ ref, digest }) => ({ ref, digest })) });
  for (const { ref } of batch.slice(1)) await stack.reaches(ref, 'succeeded');
  await manager.reject({ ref: batch[0].ref, reason: '=HYPERLINK("x"),\nno' });
  await manager.giveGrant({ id: 'g', task, tool: '*', target: 'api:/guarded/**', until: '1h', count: 1 });
  await stack.post(task, '/guarded/4', { key: 'granted' });

  await agent.take({ task, tool: 'function.call', target: 'fn:own', key: 'own' });
  await agent.finish({ ref: `${task}/own`, try: 1, outcome: 'succeeded', result: 7 });
  await stack.post(task, '/guarded/5', { key: 'left' });
  await close(task);
  story = await audit(stack, task);
  story.records = mended(unbranched(story.records), { key: ownKey(stack.home, 'engine') });
  trust = trustOfHome(stack.home);

  // Temporal takes up to half a minute to delete a workflow, so that begins now.
  deleted = (await stack.post(await stack.task(), '/ok')).ref;
  await close(deleted);
  await stack.temporalCli(['workflow', 'delete', '-w', 'countersign/r2']);
});
afterAll(() => stack.stop());

describe('a true journal verifies', () => {
  test('with denials, two approvers of whom one left, batches, a retry, a grant, a caller and forged signals', () => {
    expect(story.report).toMatchObject({ problems: [], verified: true, complete: true });
    expect(story.report.counts).toMatchObject({ approvals: 4, receipts: 11, dispatches: 11 });
    expect(story.records.filter(({ event }) => event?.type === 'command.rejected')).toHaveLength(2);
  });

  test('after another tool has rewritten its spacing and line ends', async () => {
    const file = join(stack.dir, 'windows.jsonl');
    const spaced = story.records.map((record) => JSON.stringify(record, null, 1).replaceAll('\n', ''));
    writeFileSync(file, `\ufeff${spaced.join('\r\n')}\r\n\r\n`, 'utf16le');
    const { code, stdout } = await stack.cli(['evidence', 'verify', file]);
    expect([code, stdout]).toEqual([0, expect.stringMatching(/^Verified.*complete +yes.*does not prove/s)]);
  });

  test('while it runs, and says why it is not complete', async () => {
    const { ref } = await stack.post(await stack.task(), '/guarded/1');
    const file = join(stack.dir, 'running.jsonl');
    expect((await stack.cli(['evidence', 'export', ref.split('/')[0], '--out', file, '--json'])).json.source).toBe(
      'running',
    );
    expect(await stack.cli(['evidence', 'verify', file, '--json'])).toMatchObject({
      code: 0,
      json: {
        verified: true,
        complete: false,
        incomplete: ['the requirement was still open', '1 action still waiting'],
      },
    });
  });

  test('after a termination, with the outcome that only the store has', async () => {
    const { ref } = await stack.post(await stack.task(), '/hang', { wait: '0' });
    await eventually(async () => (await stack.receiver.deliveries({ ref })).length);
    await (await handleOf(ref)).terminate();
    await stack.receiver.release();
    await stack.reaches(ref, 'succeeded');
    const { source, report, records } = await audit(stack, ref);
    expect([source, report.problems, report.complete]).toEqual(['terminated', [], false]);
    expect(records.find(({ type }) => type === 'claim').trace).toMatchObject({ ref, outcome: { state: 'succeeded' } });
    expect(facts(await stack.as('lead').explain({ ref }))).toContain('response engine');

    const reset = ['--type', 'LastWorkflowTask', '--reason', 'terminated by mistake'];
    await stack.temporalCli(['workflow', 'reset', '-w', `countersign/${ref.split('/')[0]}`, ...reset]);
    await close(ref);
    expect((await audit(stack, ref)).report).toMatchObject({ problems: [], complete: true });
  });

  test('over several runs, with more content than a verifier holds at once', async () => {
    const own = await stack.task();
    const held = await stack.post(own, '/guarded/1', { args: { method: 'POST', body: 'early'.repeat(4000) } });
    for (const digit of '12345') await stack.post(own, '/never', { args: { method: 'POST', body: digit.repeat(1e6) } });
    const handle = await handleOf(own);
    const { runId } = await handle.describe();
    // Temporal suggests a new run once a history holds 4 MiB.
    await eventually(async () => {
      await handle.signal('look', { refs: [], padding: 'x'.repeat(400_000) });
      await stack.as('agent').show({ ref: held.ref });
      return (await handle.describe()).runId !== runId;
    });
    await approve(held);

    const { report, records } = await audit(stack, own);
    expect(report).toMatchObject({ problems: [], counts: { receipts: 1 } });
    expect(records.filter(({ value }) => value?.body?.startsWith?.('early'))).toHaveLength(2);
  });

  test('when an agent names oddly spelt arguments, and a result that the store never had', async () => {
    const [requirement, id] = (await stack.task()).split('/');
    const ref = `${requirement}/${id}/odd`;
    const send = async (intent) => {
      const command = await signCommand(stack.home, localSigner(stack.home, 'agent'), requirement, intent);
      await (await handleOf(ref)).executeUpdate(intent.type, { args: [command, {}] });
    };
    const argsAt = await (await stack.ledger()).content.putBytes(Buffer.from('{ "b": 1.0, "a": 2 }'));
    await send({
      type: 'act',
      actions: [{ task: id, key: 'odd', tool: 'function.call', target: 'fn:f', argsAt, runBy: 'caller' }],
    });
    await eventually(async () => (await stack.as('agent').show({ ref })).tries[0]?.dispatch);
    await send({ type: 'finish', ref, try: 1, outcome: 'succeeded', resultAt: hashOf('nothing') });
    expect((await audit(stack, ref)).report).toMatchObject({ problems: [], counts: { receipts: 1 } });
  });

  test('when a repeated workflow task has sealed the same entries twice, which are then told once', async () => {
    const own = await stack.task();
    const { ref } = await stack.post(own, '/ok');
    await stack.post(own, '/guarded/1');
    await close(own);
    const ledger = await stack.ledger();
    const before = await audit(stack, own);
    const segments = [];
    for await (const { segment } of ledger.list(`segments/${own.split('/')[0]}`))
      segments.push(await ledger.content.get(segment));
    const { entries, seal } = segments.find((one) => one.entries.some(({ event }) => event.type === 'try.answered'));
    const answer = entries.findIndex(({ event }) => event.type === 'try.answered');
    const events = entries.slice(0, answer + 1).map(({ event }) => event);
    const at = '2000-01-01T00:00:00.000Z';
    // One attempt ended at the answer, and another had seen it at a different time.
    for (const attempt of [events, events.with(-1, { ...events.at(-1), at })]) {
      const { entries: again, ...tip } = link({ seq: entries[0].seq - 1, head: entries[0].prev }, attempt);
      await ledger.putSegment({
        type: 'entries',
        version: 1,
        entries: again,
        seal: sign({ ...seal.body, ...tip, at }, ownKey(stack.home, 'engine')),
      });
    }

    const { report } = await audit(stack, own);
    expect(report).toMatchObject({ problems: [], counts: { receipts: 1, entries: before.report.counts.entries + 1 } });
    const { rows } = await stack.as('lead').explain({ ref });
    expect(rows.filter(({ kind }) => kind === 'request')).toHaveLength(1);
    expect(rows).toContainEqual(expect.objectContaining({ kind: 'response', abandoned: true }));
  });

  test('after a reset, with the branch that it left behind and the tries that it adopted', async () => {
    const own = await stack.task();
    const denied = await stack.post(own, '/never');
    const { ref } = await approve(await stack.post(own, '/guarded/1'));
    await eventually(() => stack.ledger().then((ledger) => ledger.archived(ref)));
    const reset = ['--type', 'FirstWorkflowTask', '--reason', 'a test', '--reapply-exclude', 'All'];
    await stack.temporalCli(['workflow', 'reset', '-w', `countersign/${own.split('/')[0]}`, ...reset]);
    await stack.post(own, '/ok');
    await close(own);

    const { report, events } = await audit(stack, own);
    expect(report).toMatchObject({ problems: [], complete: true });
    expect(events).toContainEqual(expect.objectContaining({ type: 'try.released', ref, adopted: true }));
    expect(events).toContainEqual(expect.objectContaining({ type: 'action.judged', ref: denied.ref }));
    const { rows } = await stack.as('lead').explain({ ref });
    expect(rows).toContainEqual(expect.objectContaining({ kind: 'approval', by: 'manager', abandoned: true }));
    expect(rows.findLast(({ kind }) => kind === 'response').abandoned).toBeUndefined();
  });
});

describe('tampering is reported by line', () => {
  const at = (wanted) => story.records.findIndex(({ type, event }) => (event?.type ?? type) === wanted);
  const found = (records) => verifyRecords(records, trust).problems.map(({ line, kind }) => `${line} ${kind}`);
  const changed = (index, change) => {
    const records = structuredClone(story.records);
    change(records[index]);
    return records;
  };

  test.each(['evidence', 'content', 'action.approved', 'try.released', 'seal', 'end'])(
    '%s: edited or repeated',
    (type) => {
      const index = at(type);
      expect(found(story.records.with(index, { ...story.records[index], note: 'x' }))).toEqual([`${index + 1} edited`]);
      expect(found(story.records.toSpliced(index, 0, story.records[index]))).toEqual([`${index + 2} repeated`]);
    },
  );

  test.each(['evidence', 'content', 'action.approved', 'seal'])('%s: dropped or moved', (type) => {
    const index = at(type);
    const without = story.records.toSpliced(index, 1);
    expect(found(without)).toEqual([`${index + 1} dropped`]);
    expect(found(without.toSpliced(index + 1, 0, story.records[index]))).toEqual([`${index + 1} reordered`]);
  });

  test('an end that is cut off at a seal, or within a line', () => {
    const kept = at('seal') + 1;
    expect(found(story.records.slice(0, kept))).toEqual([`${kept} cut-off`]);
    expect(found([...story.records.slice(0, 5), '{"n":6,"ty'])).toEqual(['6 edited', '6 cut-off']);
    expect(found([])).toEqual(['1 cut-off']);
  });

  test('a stray line, and a key given twice to mislead a reader', () => {
    expect(found(story.records.toSpliced(4, 0, 'hello'))).toEqual(['5 edited']);
    const twice = JSON.stringify(story.records[2]).replace('{', '{"by":"nobody",');
    expect(found(story.records.with(2, twice))).toEqual(['3 edited']);
  });

  test('a forger who mends the hashes is caught by the links, the seals or the end', () => {
    const index = at('try.answered');
    const records = changed(index, ({ event }) => (event.outcome.state = 'failed'));
    const seal = records.findIndex(({ type }, other) => type === 'seal' && other > index);
    expect(found(mended(records))).toEqual([`${records[index + 1].type === 'seal' ? seal + 1 : index + 1} edited`]);
    expect(found(mended(records, { relink: true }))).toEqual([`${seal + 1} edited`]);
    const shortened = [...story.records.slice(0, at('content') + 1), story.records.at(-1)];
    expect(found(mended(shortened))).toEqual(['3 edited']);
    const end = story.records.at(-1);
    for (const padded of [{ note: 'all is well' }, { statement: { ...end.statement, note: 'all is well' } }])
      expect(found(mended(story.records.with(-1, { ...end, ...padded })))).toEqual([`${end.n} edited`]);
  });

  test("a forger's own key is not trusted, whatever the file says", () => {
    const key = ensureKey(join(stack.dir, 'forger.json'));
    expect(found(mended(story.records, { key }))).toEqual([`${at('seal') + 1} edited`]);
    const renamed = changed(0, (header) => (header.key = key.publicKey));
    expect(found(mended(renamed, { key }))).toEqual(['1 untrusted']);
  });

  test('the command line exits 3 and names the line', async () => {
    const file = join(stack.dir, 'edited.jsonl');
    const text = readFileSync(story.file, 'utf8');
    writeFileSync(file, text.replace('"amount":50', '"amount":5'));
    const line = text.split('\n').findIndex((row) => row.includes('"amount":50')) + 1;
    const { code, stdout } = await stack.cli(['evidence', 'verify', file]);
    expect([code, stdout]).toEqual([3, expect.stringContaining(`line ${line}: edited`)]);
  });
});

describe("a contradiction is reported even under the engine's own signature", () => {
  const is = (type, key) => (record) => record.event?.type === type && record.event.ref === `${task}/${key}`;
  const firstProblem = (change) => {
    const records = structuredClone(story.records);
    const resigned = mended(change(records) ?? records, { key: ownKey(stack.home, 'engine') });
    const [{ kind, line, message }] = verifyRecords(resigned, trust).problems;
    return `${kind} ${resigned[line - 1].event.type}: ${message}`;
  };
  const without = (type, key) => (records) => records.toSpliced(records.findIndex(is(type, key)), 1);
  const twice = (type, key) => (records) => {
    const index = records.findIndex(is(type, key));
    return records.toSpliced(index, 0, records[index]);
  };
  const edit = (type, key, change) => (records) => void change(records.find(is(type, key)).event);
  const regrounded = (key, change) =>
    edit('try.released', key, ({ ticket }) => {
      change(ticket.grounds);
      ticket.receipt = sign({ ...ticket.receipt.body, grounds: hashOf(ticket.grounds) }, ownKey(stack.home, 'engine'));
    });

  test.each([
    ['a dispatch with no receipt', without('try.released', 'small'), /try.dispatched: .* no receipt/],
    ['a try that is dispatched twice', twice('try.dispatched', 'small'), /try.dispatched: .* after it was spent/],
    ['an answer with no dispatch', without('try.dispatched', 'small'), /try.answered: .* never dispatched/],
    ['two outcomes', twice('try.answered', 'small'), /try.answered: .* two outcomes/],
    ['a hold that counts an approval that the journal lacks', without('action.approved', 'pair'), /held: .* not stand/],
    [
      'a receipt on a grant that was never given',
      (all) => all.filter(({ event }) => event?.type !== 'grant.given'),
      /try.released: .* not stand/,
    ],
    ['a retry of a try that nobody settled', without('try.settled', 'retried'), /try.released: .* it is unknown/],
    ['a second try that nobody asked for', without('action.retried', 'retried'), /try.released: .* it is not_run/],
    ['a receipt with one approval of two', regrounded('pair', (g) => g.approvals.pop()), /short of approvals \(pair\)/],
    [
      'a receipt for a revoked actor',
      regrounded('small', (g) => (g.people[0].active = false)),
      /denied \(tool-not-held\)/,
    ],
    ['a receipt on a wider scope', regrounded('small', (g) => g.lineage[0].scope.push('x:**')), /journal contradicts/],
    [
      'a receipt that was changed',
      edit('try.released', 'small', (e) => (e.ticket.receipt.body.target = 'x')),
      /not sign/,
    ],
    [
      'an approval in another name',
      edit('action.approved', 'pair', (e) => (e.approval.by = 'lead')),
      /lead did not sign/,
    ],
    [
      'a settlement that was not signed',
      edit('try.settled', 'retried', (e) => (e.settlement.outcome = 'ok')),
      /neither/,
    ],
  ])('%s', (_, change, message) => {
    expect(firstProblem(change)).toMatch(new RegExp(`^contradictory .*${message.source}`));
  });
});

describe('explain', () => {
  const explain = (key) => stack.as('lead').explain({ ref: `${task}/${key}` });

  test('keeps each fact of each try apart, and says what nobody observed', async () => {
    const told = await explain('retried');
    expect(facts(told)).toEqual([
      ...['request agent', 'subject engine', 'rule engine'],
      ...['receipt engine', 'dispatch engine', 'response engine', 'settlement operator?', 'observation (nobody)?'],
      ...['retry manager', 'receipt engine', 'dispatch engine', 'response engine', 'observation (nobody)?'],
    ]);
    expect(told.rows.at(-1)).toMatchObject({ at: null, try: 2, text: expect.stringMatching(/^unobserved/) });
  });

  test('keeps forged and refused approvals, and says how the real ones were authenticated', async () => {
    const told = await explain('pair');
    expect(facts(told).filter((fact) => /^(refusal|approval)/.test(fact))).toEqual([
      'refusal (unknown)?',
      'refusal agent',
      'approval manager',
      'approval leaver',
    ]);
    expect(told.rows.find(({ kind }) => kind === 'approval').text).toContain('role manager, signed with their own key');
  });

  test("names the rule that denied, the grant that answered, and a caller's word as unverified", async () => {
    expect((await explain('denied')).rows.find(({ kind }) => kind === 'rule').text).toMatch(/^never: deny/);
    expect(facts(await explain('granted'))).toContain('approval manager');
    expect(facts(await explain('own'))).toContain('response agent?');
    await expect(explain('nothing')).rejects.toMatchObject({ code: 'not_found' });
  });

  test('tells a subject once, in whatever order the store and the chain keep its keys', () => {
    const held = story.events.find(({ type }) => type === 'action.held');
    const told = new Story();
    for (const observed of [
      { a: 1, b: 2 },
      { b: 2, a: 1 },
    ])
      told.tell({ ...held, subject: { ...held.subject, observed } });
    expect(told.finish({ tries: [] }).filter(({ kind }) => kind === 'subject')).toHaveLength(1);
  });

  test('shows that an observing rule held nothing, and what it would have done', async () => {
    const { stdout } = await stack.cli(['explain', `${task}/watched`]);
    expect(stdout).toMatch(/succeeded.*watch: only observes, and would say deny/s);
    expect(await stack.receiver.deliveries({ ref: `${task}/watched` })).toHaveLength(1);
  });
});

describe('action list', () => {
  const refs = async (filter) => (await stack.as('lead').listActions(filter)).map(({ ref }) => ref);

  test('filters across requirements, open and closed, by actor, state, tool and time', async () => {
    const since = new Date().toISOString();
    const { ref } = await stack.post(await stack.task(), '/never');
    await eventually(async () => (await refs({ since })).length);
    expect(await refs({ since })).toEqual([ref]);
    expect(await refs({ state: 'denied' })).toEqual(expect.arrayContaining([ref, `${task}/denied`]));
    expect(await refs({ tool: 'file.*', actor: 'agent', until: since, since: '1h' })).toEqual([`${task}/file`]);
    expect(await refs({ actor: 'lead' })).toEqual([]);
  });

  test("writes CSV in which a user's text is never a formula or a new row", async () => {
    const list = (format) =>
      stack.cli(['action', 'list', '--requirement', 'r1', '--state', 'rejected', '--format', format]);
    const [csv, jsonl] = await Promise.all([list('csv'), list('jsonl')]);
    expect(csv.stdout.trimEnd().split(/\r?\n/)).toEqual([
      expect.stringMatching(/^ref,state,/),
      expect.stringContaining(`,"'=HYPERLINK(""x""),\\nno",`),
    ]);
    expect(JSON.parse(jsonl.stdout).reason).toBe('=HYPERLINK("x"),\nno');
  });
});

test('policy replay shows the decisions that differ under the policy of today', async () => {
  const replay = async () => (await stack.cli(['policy', 'replay', story.file, '--json'])).json;
  expect(await replay()).toMatchObject({ decisions: 13, differences: [] });
  const [guard, , never, watch, big] = rules;
  stack.configure({ rules: [guard, never, { ...watch, mode: 'enforce' }, { ...big, when: 'args.json.amount > 10' }] });
  const { differences } = await replay().finally(() => stack.configure());
  expect(differences).toMatchObject([
    { ref: `${task}/watched`, was: { decision: 'allow' }, now: { decision: 'deny', rules: ['watch'] } },
    { ref: `${task}/small`, was: { decision: 'allow' }, now: { decision: 'approval', rules: ['big'] } },
    { ref: `${task}/pair`, was: { decision: 'approval', approvers: 2 }, now: { decision: 'allow' } },
  ]);
});

test('a bad requirement, file or key is refused clearly, and an earlier export is kept', async () => {
  const before = readFileSync(story.file, 'utf8');
  const answers = await Promise.all(
    [
      ['export', 'nothing', '--out', story.file],
      ['export', 'r1', '--out', join(stack.dir, 'no/such/folder')],
      ['verify', stack.dir],
      ['verify', story.file, '--key', story.file],
    ].map((args) => stack.cli(['evidence', ...args, '--json'])),
  );
  expect(answers.map(({ code, json }) => `${code} ${json.error.message}`)).toEqual([
    '3 there is no requirement nothing',
    expect.stringMatching(/^2 cannot write .*no such folder/),
    expect.stringMatching(/^2 cannot read .*it is a folder/),
    expect.stringMatching(/^2 .* is not the engine's public key/),
  ]);
  expect(readFileSync(story.file, 'utf8')).toBe(before);
});

test('an export goes through a link, and never takes the place of a pipe', async () => {
  const [file, alias, pipe] = ['real', 'alias', 'pipe'].map((name) => join(stack.dir, name));
  writeFileSync(file, '');
  symlinkSync(file, alias);
  await run('mkfifo', [pipe]);
  const backend = new Backend(stack.home, stack.env);
  await expect(writeEvidence(backend, 'r1', pipe)).rejects.toThrow('it is not a regular file');
  await writeEvidence(backend, 'r1', alias).finally(() => backend.close());
  expect(readFileSync(file, 'utf8')).toMatch(/^\{"n":1,"type":"evidence"/);
});

test('evidence from before and after a rotation verifies with either key, and no home', async () => {
  const [oldKey, newKey] = ['old.json', 'new.json'].map((name) => join(stack.dir, name));
  const retired = ownKey(stack.home, 'engine');
  const own = await stack.task();
  await stack.post(own, '/ok');
  const waiting = await stack.post(own, '/guarded/1');
  await stack.cli(['key', 'export', '--out', oldKey]);
  const rotated = await stack.cli(['key', 'rotate', '--json']);
  writeFileSync(newKey, rotated.stdout);
  await approve(waiting);

  const after = await audit(stack, own);
  expect([after.report.problems, after.records[0].key]).toEqual([[], rotated.json.kid]);
  const env = { COUNTERSIGN_HOME: join(stack.dir, 'nowhere') };
  const verify = async (file, key) => (await stack.cli(['evidence', 'verify', file, '--key', key], { env })).code;
  expect(await Promise.all([verify(after.file, oldKey), verify(story.file, newKey)])).toEqual([0, 0]);

  // Whoever finds the retired key can neither end a new export nor name a successor.
  const today = trustOfHome(stack.home);
  expect(verifyRecords(mended(after.records, { key: retired }), today).verified).toBe(false);
  const thief = ensureKey(join(stack.dir, 'thief.json'));
  const body = { ...after.records[0].rotations[0].body, to: thief.publicKey };
  const rotations = [{ body, signatures: { from: sign(body, retired).signature, to: sign(body, thief).signature } }];
  const stolen = mended(story.records.with(0, { ...story.records[0], key: thief.publicKey, rotations }), {
    key: thief,
  });
  expect(verifyRecords(stolen, today).problems).toMatchObject([{ line: 1, kind: 'untrusted' }]);
});

test('a rotation that a crash interrupted is finished by the next, and a stale home cannot rotate', () => {
  const home = join(stack.dir, 'interrupted');
  const [present, next] = ['engine.json', 'engine.next.json'].map((name) => join(home, 'keys', name));
  initHome(home);
  const old = readFileSync(present);
  const { engineKeys } = rotateEngineKey(home);
  renameSync(present, next);
  writeFileSync(present, old);
  expect(rotateEngineKey(home).engineKeys).toEqual(engineKeys);
  expect(ownKey(home, 'engine').publicKey).toBe(engineKeys[1]);
  writeFileSync(present, old);
  expect(() => rotateEngineKey(home)).toThrow("not the engine's present key");
});

test('a journal verifies with a try that was released twice, and one that the engine fenced', async () => {
  const own = await stack.task();
  const [again, fenced] = await Promise.all([1, 2].map((n) => stack.post(own, `/guarded/${n}`)));
  await stack.killWorkers();
  const { struck } = await stack.startWorker({ trap: ['SIGKILL', 'before-claim'] });
  const approvals = [again, fenced].map(({ ref, digest }) => ({ ref, digest }));
  const approving = stack.as('manager').approveAll({ approvals, wait: '0' });
  await struck;
  const rejection = await signForRef(stack.home, 'manager', fenced.ref, {
    type: 'reject',
    ref: fenced.ref,
    reason: 'no',
  });
  await (await handleOf(own)).signal('reject', rejection);
  await stack.startWorker();
  await Promise.all([approving, stack.reaches(again.ref, 'succeeded'), stack.reaches(fenced.ref, 'rejected')]);

  const { report, events } = await audit(stack, own);
  expect(report.problems).toEqual([]);
  expect(events.filter(({ type, ref }) => type === 'try.released' && ref === again.ref).length).toBeGreaterThan(1);
  expect(events.find(({ type, ref }) => type === 'try.answered' && ref === fenced.ref).outcome.state).toBe('not_run');
});

test('evidence comes from the store alone once Temporal has deleted the workflow', async () => {
  const handle = await handleOf(deleted);
  await eventually(() => handle.describe().then(() => false, Boolean));
  expect(await audit(stack, deleted)).toMatchObject({ source: 'deleted', report: { problems: [], complete: true } });
  expect((await stack.as('lead').explain({ ref: deleted })).state).toBe('succeeded');
  expect(await stack.as('lead').listActions({ requirement: 'r2' })).toMatchObject([{ ref: deleted }]);
});

test('with Temporal down, an export is what the store holds, and says so', async () => {
  await stack.killWorkers();
  await stack.server.stop();
  expect(await audit(stack, task)).toMatchObject({ source: 'unreachable', report: { problems: [], complete: true } });
  expect((await audit(stack, 'r3')).report.incomplete).toContainEqual(expect.stringContaining('did not answer'));
});
