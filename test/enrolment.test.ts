import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, utimesSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { newId } from '../domain/ids.js';
import { iso } from '../domain/time.js';
import { PASS_HEADER } from '../gateway/inbox/shapes.js';
import { browsersOf, enrolmentLink, keyId, revokeBrowser } from '../home/enrolment.js';
import { ensureKey } from '../home/keys.js';
import { addPrincipal, localKey, principalNamed, revokePrincipal } from '../home/principals.js';
import { sign } from '../home/signatures.js';
import { initHome } from '../home/starter.js';
import { issueToken } from '../home/tokens.js';
import { startBuiltGateway } from './support/inbox.js';
import { BIN, cleanEnv, run } from './support/stack.js';

// Signing in needs only the home, so these run with no Temporal.

const home = mkdtempSync(join(tmpdir(), 'countersign-test-'));
const env = cleanEnv({ COUNTERSIGN_HOME: home });
const { installation } = initHome(home);
let gateways = [];

beforeAll(async () => {
  for (const role of ['manager', 'agent']) addPrincipal(home, role, role);
  gateways = await Promise.all([startBuiltGateway(env), startBuiltGateway(env)]);
});
afterAll(async () => {
  await Promise.all(gateways.map((gateway) => gateway.stop()));
  rmSync(home, { recursive: true, force: true });
});

const cli = async (...args) => JSON.parse((await run(process.execPath, [BIN, ...args, '--json'], { env })).stdout);
const newKey = () => ensureKey(join(home, 'test-keys', newId()));
const linkFor = (name, ttlMs?) => enrolmentLink(home, name, gateways[0].url, ttlMs).link;

async function offer(link, key = newKey(), { url } = gateways[0]) {
  const [name, secret] = link.split('/').slice(-2);
  const body = JSON.stringify({ name, secret, key: key.publicKey, label: 'a laptop' });
  return (await fetch(`${url}/inbox/api/enrol`, { method: 'POST', body })).status;
}

async function enrolled(name) {
  const key = newKey();
  expect(await offer(linkFor(name), key)).toBe(200);
  return key;
}

function pass(by, key, change = {}) {
  const body = { type: 'inbox-pass', version: 1, installation, by, call: 'GET me', at: iso(Date.now()), ...change };
  return { [PASS_HEADER]: JSON.stringify(sign(body, key)) };
}

const statusOf = async (headers, path = 'me', method = 'GET') =>
  (await fetch(`${gateways[1].url}/inbox/api/${path}`, { method, headers })).status;

test('a link enrols one browser, however many race for it on two gateways', async () => {
  addPrincipal(home, 'racer', 'manager', false);
  const { link } = await cli('principal', 'link', 'racer', '--url', `${gateways[0].url}/`);
  expect(link).toMatch(new RegExp(`^${gateways[0].url}/inbox#/enrol/racer/[0-9a-f]{48}$`));
  const kept = readdirSync(join(home, 'links')).map((file) => file + readFileSync(join(home, 'links', file)));
  expect(kept.join()).not.toContain(link.slice(-48));

  const statuses = await Promise.all(Array.from({ length: 8 }, (_, n) => offer(link, newKey(), gateways[n % 2])));
  expect(statuses.sort()).toEqual([200, ...Array(7).fill(403)]);
  expect(await cli('principal', 'browsers', 'racer')).toMatchObject([{ label: 'a laptop', active: true }]);
});

test('browsers that enrol at the same moment are all kept, even past the lock of a process that died', async () => {
  addPrincipal(home, 'many', 'manager', false);
  const links = Array.from({ length: 8 }, () => linkFor('many'));
  mkdirSync(join(home, 'principals.lock'));
  utimesSync(join(home, 'principals.lock'), 0, 0);
  await offer(links.pop());
  await Promise.all(links.map((link, n) => offer(link, newKey(), gateways[n % 2])));
  expect(browsersOf(principalNamed(home, 'many'))).toHaveLength(8);
});

test('a link serves neither after its time, nor for another name, nor once its principal is revoked', async () => {
  addPrincipal(home, 'leaver', 'manager');
  const [brief, link] = [linkFor('manager', 1), linkFor('leaver')];
  await sleep(2);
  expect([await offer(brief), await offer(link.replace('leaver', 'manager'))]).toEqual([403, 403]);
  revokePrincipal(home, 'leaver');
  expect(await offer(link)).toBe(403);
});

test('an agent gets no link, and neither does a slip of the pen', async () => {
  expect(() => linkFor('agent')).toThrow('agent (role agent) oversees nothing');
  expect(() => linkFor('manger')).toThrow('there is no principal "manger"');
  expect(() => linkFor('manager', 25 * 3_600_000)).toThrow('a link lasts 24h at most');
  expect(() => revokeBrowser(home, 'manager', 'abc')).toThrow('manager has no enrolled browser "abc"');
  expect((await cli('principal', 'link', 'manager')).error.message).toBe("the gateway's address is not known");
});

test('nothing is read or sent without signing in', async () => {
  const reads = ['me', 'items', 'requirements', 'requirements/r', 'tasks/r/t'];
  const calls = [
    ...[...reads, 'actions/r/t/k', 'content/r/t/k', 'evidence/r/t/k'].map((path) => statusOf({}, path)),
    ...['commands', 'sign-out'].map((path) => statusOf({}, path, 'POST')),
  ];
  expect(new Set(await Promise.all(calls))).toEqual(new Set([401]));
});

test('only a fresh pass for that very call, signed by an enrolled key, signs in', async () => {
  const key = await enrolled('manager');
  expect(await statusOf(pass('manager', key))).toBe(200);
  const others = [
    pass('manager', newKey()),
    pass('manager', localKey(home, 'manager')),
    pass('agent', key),
    pass('manager', key, { call: 'GET items' }),
    pass('manager', key, { installation: 'another' }),
    { [PASS_HEADER]: '{' },
    { authorization: `Bearer ${issueToken(home, 'manager', {}).token}` },
  ];
  expect(await Promise.all(others.map((headers) => statusOf(headers)))).toEqual(others.map(() => 401));
  expect(await statusOf(pass('manager', key, { at: iso(Date.now() - 3_600_000) }))).toBe(403);
});

test('revoking a key shuts out that browser alone, and revoking its principal all of them', async () => {
  addPrincipal(home, 'traveller', 'manager', false);
  const keys = [await enrolled('traveller'), await enrolled('traveller')];
  const statuses = () => Promise.all(keys.map((key) => statusOf(pass('traveller', key))));
  revokeBrowser(home, 'traveller', keyId(keys[0].publicKey));
  expect(await statuses()).toEqual([401, 200]);
  revokePrincipal(home, 'traveller');
  expect(await statuses()).toEqual([401, 401]);
});
