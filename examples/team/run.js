// One requirement from its plan to verified evidence, on a real git remote and an HTTP service, in a scratch folder.
// After `npm run build`: node examples/team/run.js
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { connect } from 'countersign';
import * as agents from './agents.js';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const BIN = here('../../dist/cli/bin.js');
const dir = mkdtempSync(join(tmpdir(), 'countersign-team-'));
const [home, work, remote] = ['home', 'work', 'remote.git'].map((name) => join(dir, name));

const git = (cwd, ...args) => execFileSync('git', args, { cwd, encoding: 'utf8', stdio: 'pipe' });
git(dir, 'init', '--bare', '-b', 'main', remote);
git(dir, 'init', '-b', 'main', work);
for (const setting of [
  ['user.name', 'developer'],
  ['user.email', 'developer@example.com'],
  ['commit.gpgSign', 'false'],
])
  git(work, 'config', ...setting);
writeFileSync(join(work, 'greeting.txt'), 'Hello.\n');
writeFileSync(join(work, 'CHANGELOG.md'), '# Changes\n');
git(work, 'add', '.');
git(work, 'commit', '-m', 'Begin');
git(work, 'remote', 'add', 'origin', remote);
git(work, 'push', 'origin', 'main');

const calls = [];
const service = createServer((request, response) => response.end(String(calls.push(request.url)))).listen(
  0,
  '127.0.0.1',
);
await once(service, 'listening');

// Nothing of an installation that you really use may leak in.
const own = Object.entries(process.env).filter(([name]) => !/^(TEMPORAL_|COUNTERSIGN_(?!TEMPORAL_BIN))/.test(name));
const env = {
  ...Object.fromEntries(own),
  COUNTERSIGN_HOME: home,
  TEAM_WORK: work,
  TEAM_REMOTE: remote,
  TEAM_SERVICE: `http://127.0.0.1:${service.address().port}`,
};
const countersign = (...args) => execFileSync(process.execPath, [BIN, ...args], { env, encoding: 'utf8' });
countersign('init');
copyFileSync(here('countersign.yaml'), join(home, 'countersign.yaml'));
for (const name of Object.keys(agents)) countersign('principal', 'add', name, '--role', name);

const up = spawn(process.execPath, [BIN, 'up', '--port', '0', '--json'], { env, stdio: ['ignore', 'pipe', 'inherit'] });
const ended = once(up, 'exit');
const clients = Object.fromEntries(Object.keys(agents).map((as) => [as, connect({ as, env })]));
try {
  await Promise.race([once(up.stdout, 'data'), ended]);
  console.log(countersign('requirement', 'open', '--plan', here('plan.yaml'), '--as', 'lead'));
  await Promise.all(Object.entries(agents).map(([name, agent]) => agent(clients[name], work)));

  console.log(`\n${countersign('requirement', 'show', 'greeting')}`);
  console.log(
    `main on the remote:\n${git(remote, 'log', '--format=  %s', 'main')}the service heard: ${calls.join(', ')}\n`,
  );
  countersign('evidence', 'export', 'greeting', '--out', join(dir, 'evidence.jsonl'));
  console.log(countersign('evidence', 'verify', join(dir, 'evidence.jsonl')));
} finally {
  await Promise.all(Object.values(clients).map((client) => client.close()));
  service.close();
  up.kill('SIGINT');
  await ended;
  rmSync(dir, { recursive: true, force: true });
}
