import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { connect } from '../../client/index.js';
import { BIN, cleanEnv, run } from '../support/processes.js';

const path = (name) => fileURLToPath(new URL(name, import.meta.url));
const versionsIn = (folder) => readdirSync(path(`../${folder}`)).filter((name) => /^\d/.test(name));

describe.each(versionsIn('histories'))('the histories of version %s', (version) => {
  const folder = path(`../histories/${version}`);
  const replay = async (...args) => {
    const { stdout, stderr } = await run(process.execPath, [path('../support/replay.js'), ...args]);
    return stdout ? JSON.parse(stdout) : stderr;
  };

  test('all replay on the workflow code of today', async () => {
    const files = readdirSync(folder).map((name) => join(folder, name));
    expect(await replay(...files)).toEqual({ replayed: files.length, failed: {} });
  });

  test('do not replay on code that takes another step', async () => {
    const { failed } = await replay('--rename', 'dispatch', join(folder, 'outcomes.1.json.gz'));
    expect(failed['outcomes.1.json.gz']).toMatch(/nondetermin/i);
  });
});

describe.each(versionsIn('stored-home'))('a home that version %s left', (version) => {
  let home, env, up, agent, manager;

  beforeAll(async () => {
    home = mkdtempSync(join(tmpdir(), 'countersign-test-'));
    cpSync(path(`../stored-home/${version}`), home, { recursive: true });
    for (const name of readdirSync(join(home, 'temporal'))) {
      const packed = join(home, 'temporal', name);
      writeFileSync(packed.replace(/\.gz$/, ''), gunzipSync(readFileSync(packed)));
    }
    env = cleanEnv({ COUNTERSIGN_HOME: home });
    up = spawn(process.execPath, [BIN, 'up', '--port', '0', '--json'], { env, stdio: ['ignore', 'pipe', 'inherit'] });
    up.exited = once(up, 'exit');
    await Promise.race([once(up.stdout, 'data'), up.exited]);
    [agent, manager] = ['agent', 'manager'].map((as) => connect({ home, as, env }));
  });

  afterAll(async () => {
    await Promise.all([agent.close(), manager.close()]);
    up.kill();
    await up.exited;
    rmSync(home, { recursive: true, force: true });
  });

  test('shows what was done, and its keys still deduplicate', async () => {
    expect(await agent.show({ ref: 'closed/t/sent' })).toMatchObject({ state: 'succeeded', approvedBy: ['manager'] });
    const args = { method: 'POST', json: { key: 'sent' } };
    const again = await agent.act({ task: 'open/t', key: 'sent', tool: 'http.request', target: 'api:/a', args });
    expect(again).toMatchObject({ state: 'succeeded', try: 1, joined: true });
  });

  test('lets its waiting action be approved under the digest that it had, and its unknown one be settled', async () => {
    const inbox = await manager.inbox();
    const states = Object.fromEntries(inbox.map(({ ref, state }) => [ref, state]));
    expect(states).toEqual({ 'open/t/unknown': 'unknown', 'open/t/waiting': 'waiting' });

    const { ref, digest } = inbox.find(({ state }) => state === 'waiting');
    await manager.approve({ ref, digest });
    const taken = await agent.take({ task: 'open/t', key: 'waiting', tool: 'function.call', target: 'fn:guarded' });
    expect(taken.receipt).toEqual(expect.any(String));
    await manager.settle({ ref: 'open/t/unknown', try: 1, outcome: 'ok', note: 'it is there' });
    expect(await agent.show({ ref: 'open/t/unknown', until: 'ended', wait: '60s' })).toMatchObject({
      state: 'succeeded',
    });
  });
});
