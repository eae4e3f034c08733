import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { dirname, join } from 'node:path';

const env = {
  PATH: process.env.PATH,
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_AUTHOR_NAME: 'agent',
  GIT_AUTHOR_EMAIL: 'agent@example.com',
  GIT_COMMITTER_NAME: 'agent',
  GIT_COMMITTER_EMAIL: 'agent@example.com',
};

export const gitIn =
  (cwd) =>
  (...argv) =>
    execFileSync('git', argv, { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trimEnd();

export function writeScript(path, body) {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
}

/** A bare remote and a working repository in `folder`, with one commit on main in both. */
export function makeRepositories(folder, ...initFlags) {
  const [path, url] = [join(folder, 'work'), join(folder, 'remote.git')];
  fs.mkdirSync(folder, { recursive: true });
  gitIn(folder)('init', '-b', 'main', ...initFlags, path);
  gitIn(folder)('init', '-b', 'main', '--bare', ...initFlags, url);
  const [work, remote] = [gitIn(path), gitIn(url)];
  const commit = (files, message = 'Change files') => {
    for (const [name, text] of Object.entries(files)) {
      fs.mkdirSync(dirname(join(path, name)), { recursive: true });
      fs.writeFileSync(join(path, name), text);
    }
    work('add', '-A');
    work('commit', '--allow-empty', '-m', message);
    return work('rev-parse', 'HEAD');
  };
  const publish = (files) => {
    const id = commit(files);
    work('push', 'origin', 'HEAD:main');
    return id;
  };
  work('remote', 'add', 'origin', url);
  const first = publish({ 'a.txt': 'one\ntwo\ntwo\n' });
  const hook = (name, body) => writeScript(join(url, 'hooks', name), body);
  return { path, url, work, remote, commit, publish, hook, first, head: (ref = 'main') => remote('rev-parse', ref) };
}
