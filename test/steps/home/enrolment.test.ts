import { createPrivateKey } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, utimesSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { signerOf } from '../../../activities/local/authenticate.js';
import { policyOf } from '../../../domain/config/config.js';
import { keyId } from '../../../domain/evidence/keys.js';
import { newId } from '../../../domain/base/ids.js';
import { iso } from '../../../domain/base/time.js';
import { PASS_HEADER } from '../../../gateway/inbox/shapes.js';
import { enrolledBy, saveEnrolled } from '../../../home/browser-keys.js';
import { readConfig } from '../../../home/config.js';
import { browsersOf, enrolmentLink, revokeBrowser } from '../../../home/enrolment.js';
import { ownKey } from '../../../home/installation.js';
import { ensureKey } from '../../../home/keys.js';
import { addPrincipal, localKey, principalNamed, revokePrincipal } from '../../../home/principals.js';
import { publicJwk, sign } from '../../../home/signatures.js';
import { initHome } from '../../../home/starter.js';
import { issueToken } from '../../../home/tokens.js';
import { startBuiltGateway } from '../../support/inbox.js';
import { BIN, cleanEnv, run } from '../../support/processes.js';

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

const enrolmentOf = (name, key) => ({ type: 'enrolment', version: 1, name, key: key.publicKey, label: 'a laptop' });
const fileOf = (name) => readFileSync(join(home, 'principals', `${name}.json`), 'utf8');

async function offer(link, key = newKey(), { url } = gateways[0]) {
  const [name, publicKey, d] = link.split('#/enrol/')[1].split(/[/.]/);
  const privateKey = createPrivateKey({ key: { ...publicJwk(publicKey), d }, format: 'jwk' });
  const body = JSON.stringify(sign(enrolmentOf(name, key), { publicKey, privateKey }));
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
  expect(link).toMatch(new RegExp(`^${gateways[0].url}/inbox#/enrol/racer/[\\w.-]{87}$`));
  expect(fileOf('racer')).not.toContain(link.slice(-43));

  const statuses = await Promise.all(Array.from({ length: 8 }, (_, n) => offer(link, newKey(), gateways[n % 2])));
  expect(statuses.sort()).toEqual([200, ...Array(7).fill(403)]);
  expect(await cli('principal', 'browsers', 'racer')).toMatchObject([{ label: 'a laptop', active: true }]);
});

test('links that are made at the same moment all serve, even past the lock of a process that died', async () => {
  addPrincipal(home, 'many', 'manager', false);
  mkdirSync(join(home, 'principals.lock'));
  utimesSync(join(home, 'principals.lock'), 0, 0);
  const first = linkFor('many');
  const others = await Promise.all([1, 2].map(() => cli('principal', 'link', 'many', '--url', gateways[0].url)));
  await Promise.all(
    [first, ...others.map(({ link }) => link)].map((link, n) => offer(link, newKey(), gateways[n % 2])),
  );
  expect(browsersOf(principalNamed(home, 'many'))).toHaveLength(3);
});

test('a gateway writes nothing in principals/, and what it does write can neither add a key nor bring one back', async () => {
  addPrincipal(home, 'careful', 'manager', false);
  const [own, other] = [newKey(), newKey()];
  const [link] = [linkFor('careful'), linkFor('careful')];
  const before = fileOf('careful');
  await offer(link, own);
  const [spent, unspent] = principalNamed(home, 'careful').links.map(({ key }) => key);
  const genuine = enrolledBy(home, spent);
  const counts = (key) => typeof signerOf(home, policyOf(readConfig(home)), sign({ by: 'careful' }, key)) !== 'string';
  expect(counts(own)).toBe(true);
  expect(await statusOf(pass('careful', own, { call: 'POST sign-out' }), 'sign-out', 'POST')).toBe(200);
  expect([counts(own), fileOf('careful')]).toEqual([false, before]);

  const body = enrolmentOf('careful', other);
  for (const enrolment of [{ ...genuine.enrolment, body }, sign(body, other), sign(body, ownKey(home, 'gateway'))]) {
    for (const key of [spent, unspent, other.publicKey]) saveEnrolled(home, key, { ...genuine, enrolment });
    expect(counts(other)).toBe(false);
  }
  saveEnrolled(home, spent, genuine);
  revokeBrowser(home, 'careful', keyId(own.publicKey));
  for (const key of [spent, unspent]) saveEnrolled(home, key, genuine);
  expect(counts(own)).toBe(false);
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
