import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createPrivateKey } from 'node:crypto';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { browsersOf, enrol, enrolmentLink, revokeBrowser } from '../../../home/enrolment.js';
import { ensureKey } from '../../../home/keys.js';
import {
  addPrincipal,
  changePrincipal,
  principalNamed,
  revokePrincipal,
  standingOf,
} from '../../../home/principals.js';
import { publicJwk, sign } from '../../../home/signatures.js';
import { initHome } from '../../../home/starter.js';
import { issueToken, recognizeToken, stateOfToken } from '../../../home/tokens.js';
import { BIN, cleanEnv, run } from '../../support/processes.js';

let home;
beforeEach(() => {
  home = fs.mkdtempSync(join(tmpdir(), 'countersign-test-'));
  initHome(home);
  for (const name of ['ann', 'bob']) addPrincipal(home, name, 'manager');
});
afterEach(() => fs.rmSync(home, { recursive: true }));

const fileOf = (name) => join(home, 'principals', `${name}.json`);
const cli = (...args) => run(process.execPath, [BIN, ...args], { env: cleanEnv({ COUNTERSIGN_HOME: home }) });

/** A writer reads ann's record and is paused until its lock looks abandoned. It writes after `meanwhile`. */
function pausedWriter(meanwhile) {
  changePrincipal(home, 'ann', ({ links }) => {
    fs.utimesSync(join(home, 'principals.lock'), 0, 0);
    meanwhile();
    return { links };
  });
}

test('a writer that lost its lock cannot undo the revocation of a principal', () => {
  const token = recognizeToken(home, issueToken(home, 'ann').token);
  let revoked;
  pausedWriter(() => (revoked = revokePrincipal(home, 'ann')));
  expect(principalNamed(home, 'ann').revokedAt).toBe(revoked.revokedAt);
  expect(stateOfToken(home, token)).toBe('revoked');
});

test('a writer that lost its lock cannot undo the revocation of a browser', () => {
  const [publicKey, d] = enrolmentLink(home, 'ann', 'http://127.0.0.1').link.split('/').at(-1).split('.');
  const privateKey = createPrivateKey({ key: { ...publicJwk(publicKey), d }, format: 'jwk' });
  const key = ensureKey(join(home, 'browser-key')).publicKey;
  enrol(home, sign({ type: 'enrolment', version: 1, name: 'ann', key, label: 'laptop' }, { publicKey, privateKey }));
  const [{ id }] = browsersOf(principalNamed(home, 'ann'));
  pausedWriter(() => revokeBrowser(home, 'ann', id));
  expect(browsersOf(principalNamed(home, 'ann'))).toMatchObject([{ id, active: false }]);
});

test('a revocation that stands only in the record, as 0.1.0 wrote it, holds', () => {
  changePrincipal(home, 'ann', () => ({ revokedAt: '2026-01-01T00:00:00.000Z' }));
  expect(standingOf(home, 'ann').state).toBe('revoked');
});

test.each([
  ['damaged', (file) => fs.writeFileSync(file, '{"type": "princ')],
  ['missing', (file) => fs.rmSync(file)],
])('a record that is %s is not taken for a revocation, and does not hide one', (_, spoil) => {
  const token = recognizeToken(home, issueToken(home, 'ann').token);
  revokePrincipal(home, 'bob');
  ['ann', 'bob'].map(fileOf).forEach((file) => spoil(file));
  const fault = { code: 'unavailable', message: expect.stringContaining(fileOf('ann')) };
  expect(standingOf(home, 'ann')).toMatchObject({ state: 'unreadable', fault });
  expect(stateOfToken(home, token)).toBe('unreadable');
  expect(standingOf(home, 'bob').state).toBe('revoked');
});

test('the list names a damaged file beside the others, and nobody signs in its place unasked', async () => {
  fs.writeFileSync(fileOf('ann'), '');
  const [list, pause] = await Promise.all([cli('principal', 'list'), cli('pause', '--json')]);
  expect(list).toMatchObject({ code: 0, stdout: expect.stringMatching(/bob +manager +active\nann +\? +unreadable/) });
  expect(list.stdout).toContain(fileOf('ann'));
  expect(JSON.parse(pause.stdout).error.message).toContain(fileOf('ann'));
});
