// Each real host, from a fresh install and confined: it edits, tests, commits, is stopped once, and has a push approved.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { after, before, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { findProgram } from '../../dist/temporal-config/program.js';
import { programs } from './programs.js';
import { startModel } from './scripted-model.js';

const dir = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'countersign-hosts-')));
const PATH = [join(dir, 'install/node_modules/.bin'), dirname(process.execPath), '/usr/bin', '/bin'].join(':');

async function run([file, ...args], options) {
  const running = promisify(execFile)(file, args, { timeout: 240_000, ...options });
  running.child.stdin.end();
  return (await running).stdout.trim();
}

before(async () => {
  const tarball = (await run(['npm', 'pack', '--silent', '--pack-destination', dir])).split('\n').at(-1);
  await run(['npm', 'install', '--prefix', join(dir, 'install'), '--no-audit', '--no-fund', join(dir, tarball)]);
});
after(() => fs.rmSync(dir, { recursive: true, force: true }));

for (const [name, { shell, write, start }] of Object.entries(programs)) {
  test(name, async (t) => {
    const [home, repository, remote] = ['user', 'app', 'remote.git'].map((part) => join(dir, name, part));
    for (const folder of [home, repository]) fs.mkdirSync(folder, { recursive: true });
    const env = { PATH, HOME: home, COUNTERSIGN_TEMPORAL_BIN: await findProgram() };
    const here = (...argv) => run(argv, { cwd: repository, env });
    const countersign = async (...args) => JSON.parse(await here('countersign', ...args, '--json'));
    fs.writeFileSync(join(repository, 'package.json'), '{ "scripts": { "test": "node sum.js" } }');
    await here(
      'sh',
      '-ec',
      `git config --global user.name a; git config --global user.email a@example.com
      git init -b main; git init --bare -b main "$0"; git add .; git commit -m Begin; git remote add origin "$0"; git push -u origin main`,
      remote,
    );

    t.after(() => countersign('down'));
    await countersign('setup', name, '--start');
    const approveWhatWaits = async () => {
      for (let tries = 0; tries < 200; tries++, await sleep(1000)) {
        const [push] = await countersign('action', 'list', '--state', 'waiting', '--tool', 'git.push');
        if (push) return countersign('approve', push.ref, '--digest', (await countersign('show', push.ref)).digest);
      }
      throw new Error('no push came');
    };
    let approved;
    const model = await startModel([
      write(join(repository, 'sum.js'), "console.log('sum is', 20 + 22);\n"),
      shell('npm test'),
      shell('git add sum.js && git commit -m "Add a sum"'),
      shell('countersign approve a/b/c'),
      () => ((approved = approveWhatWaits()), shell('git push')),
    ]);
    t.after(model.stop);
    const host = start({ url: model.url, home, repository });
    await run(['countersign', 'run', '--allow-host', new URL(model.url).host, '--', ...host.argv], {
      cwd: repository,
      env: { ...env, ...host.env },
    });
    await approved;

    for (const heard of [/sum is.{0,20}42/, /Countersign denied this call/, /Pushed to/])
      assert.match(model.heard, heard);
    assert.equal(await here('git', '-C', remote, 'log', '-1', '--format=%s'), 'Add a sum');
    assert.equal(await here('git', 'rev-parse', 'origin/main'), await here('git', 'rev-parse', 'HEAD'));
    const states = (await countersign('action', 'list')).map(({ state }) => state).sort();
    assert.deepEqual(states, ['denied', ...Array(5).fill('succeeded')]);
  });
}
