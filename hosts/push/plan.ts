// What a `git push` with these arguments would send.
import { CountersignError } from '../../domain/base/fault.js';
import { quote } from '../../domain/base/text.js';
import { git, remoteNameAt } from '../repository.js';

export interface PushOptions {
  force?: boolean;
  forceWithLease?: boolean;
  tags?: boolean;
}

export interface Push {
  ref: string;
  commit: string;
  force: boolean;
  /** The local branch that it comes from, if any. */
  branch?: string;
}

function cannot(message: string, help: string): never {
  throw new CountersignError('invalid_input', message, help);
}

function pushOf(cwd: string, remote: string, refspec: string, { force, forceWithLease }: PushOptions): Push {
  const [, plus, source = '', given] = /^(\+)?([^:]*)(?::(.*))?$/.exec(refspec) ?? [];
  if (!source) cannot('the engine deletes no branch', 'Ask a person to do that.');
  const commit =
    git(cwd, 'rev-parse', '--verify', '--end-of-options', source) ??
    cannot(`there is no ${quote(source)} to push`, 'Commit first.');
  const own = git(cwd, 'rev-parse', '--verify', '--symbolic-full-name', '--end-of-options', source) ?? '';
  const name =
    given ??
    (own.startsWith('refs/') ? own : cannot(`${quote(source)} is no branch`, `Name one, as in ${remote} HEAD:NAME.`));
  const ref = name.startsWith('refs/') ? name : `refs/${own.startsWith('refs/tags/') ? 'tags' : 'heads'}/${name}`;
  if (forceWithLease) {
    const known = git(cwd, 'rev-parse', '--verify', ref.replace('refs/heads/', `refs/remotes/${remote}/`));
    const now = git(cwd, 'ls-remote', '--', remote, ref)?.split('\t')[0];
    if (now && now !== known)
      cannot(`${ref} has moved on the remote since you last fetched`, 'Fetch, and look at what came.');
  }
  return { ref, commit, force: Boolean(plus ?? force ?? forceWithLease), branch: /^refs\/heads\/(.+)/.exec(own)?.[1] };
}

export function planPushes(
  cwd: string,
  [named, ...refspecs]: string[],
  options: PushOptions,
): { remote: string; pushes: Push[] } {
  const remote =
    remoteNameAt(cwd) ?? cannot('this repository has no remote', 'Add one, and run countersign setup again.');
  if (named !== undefined && named !== remote)
    cannot(`the engine pushes to ${remote}, and not to ${quote(named)}`, `Push to ${remote}.`);
  const tags = options.tags ? (git(cwd, 'for-each-ref', '--format=%(refname)', 'refs/tags')?.split('\n') ?? []) : [];
  const wanted = refspecs.length > 0 || options.tags ? [...refspecs, ...tags] : ['HEAD'];
  return { remote, pushes: wanted.map((refspec) => pushOf(cwd, remote, refspec, options)) };
}
