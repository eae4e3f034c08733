import { spawnSync } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { CountersignError } from '../domain/base/fault.js';
import { quote } from '../domain/base/text.js';

export interface Repository {
  root: string;
  /** The file that keeps paths out of git on this machine alone. */
  exclude: string;
  /** The folder that its worktrees share. */
  gitFolder: string;
  /** Where pushes go, as a URL or an absolute path. */
  remote?: string;
  /** The default branch, and the names that usually are one. */
  guarded: string[];
}

const GIT_MS = 10_000;

/** What git prints, or nothing if it fails. */
export function git(cwd: string, ...args: string[]): string | undefined {
  const env = { ...process.env, GIT_TERMINAL_PROMPT: '0' };
  const { status, stdout, error } = spawnSync('git', args, { cwd, env, encoding: 'utf8', timeout: GIT_MS });
  if (error && args[0] === 'rev-parse') throw new CountersignError('unavailable', 'git cannot be run', 'Install it.');
  return (status === 0 && stdout.trim()) || undefined;
}

function defaultBranch(root: string, remote: string): string | undefined {
  const known = git(root, 'symbolic-ref', `refs/remotes/${remote}/HEAD`)?.slice(`refs/remotes/${remote}/`.length);
  const asked = (): string => git(root, 'ls-remote', '--symref', '--', remote, 'HEAD') ?? '';
  // A remote that is empty, or out of reach, names none. With no main or master, the branch at hand is the safer guess.
  const guess = (): string | undefined =>
    git(root, 'branch', '--list', 'main', 'master') ? undefined : git(root, 'branch', '--show-current');
  return known ?? /^ref: refs\/heads\/(\S+)/.exec(asked())?.[1] ?? guess();
}

/** The remote to which the engine pushes. */
export function remoteNameAt(cwd: string): string | undefined {
  const names = git(cwd, 'remote')?.split('\n') ?? [];
  return names.includes('origin') ? 'origin' : names[0];
}

/** The repository that holds this folder. */
export function repositoryAt(cwd: string, { askRemote = true } = {}): Repository {
  const top = git(cwd, 'rev-parse', '--show-toplevel');
  if (!top) {
    const help = 'Run it in the repository that the agent is to work in, or run "git init" first.';
    throw new CountersignError('invalid_input', `${quote(cwd)} is not in a git repository`, help);
  }
  const root = realpathSync.native(top);
  const exclude = resolve(root, git(root, 'rev-parse', '--git-path', 'info/exclude') ?? '.git/info/exclude');
  const gitFolder = realpathSync.native(resolve(root, git(root, 'rev-parse', '--git-common-dir') ?? '.git'));
  const name = remoteNameAt(root);
  const url = name && git(root, 'remote', 'get-url', '--push', '--', name);
  if (!name || !url) return { root, exclude, gitFolder, guarded: [] };
  const guarded = [...new Set([(askRemote && defaultBranch(root, name)) || 'main', 'main', 'master'])];
  return { root, exclude, gitFolder, guarded, remote: /^[^/]*:/.test(url) ? url : resolve(root, url) };
}
