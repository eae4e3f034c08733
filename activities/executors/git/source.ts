import { asAsked } from '../../../domain/tools/request.js';
import type { ArgsOf } from '../../../domain/tools/tools.js';
import type { GitCall } from './process.js';
import { isDefaultBranch, type Remote } from './remote.js';
import { WorkingRepository } from './working.js';

/** What a push sends. `source` is the local ref that was taken in place of HEAD. */
export type Chosen = { commit: string; source?: string };

interface Destination {
  call: GitCall;
  remote: Remote;
  ref: string;
  head: string | null;
}

/** A push to the default branch from another one lands that work, when the local copy lies idle with nothing to send. */
async function landsHead(working: WorkingRepository, to: Destination, local: Required<Chosen>): Promise<boolean> {
  return (
    to.head !== null &&
    (await working.isAncestor(local.commit, to.head)) &&
    (await working.isAncestor(to.head, 'HEAD')) &&
    !(await working.isCheckedOut(local.source)) &&
    isDefaultBranch(to.call, to.remote, to.ref)
  );
}

/** With no commit named, a push means the local ref of the same name, as it does to git, and failing that HEAD. */
export async function choose(to: Destination, args: ArgsOf<'git.push'>): Promise<Chosen> {
  const { call, ref } = to;
  const working = await WorkingRepository.open(call);
  const isTag = ref.startsWith('refs/tags/');
  for (const source of asAsked(call.request).args.commit === undefined ? new Set([call.path, ref]) : []) {
    const id = await working.idOf(source);
    if (!id) continue;
    const local = { commit: await working.resolve(id, isTag), source };
    if (local.commit === (await working.idOf('HEAD'))) break;
    if (args.force || !(await landsHead(working, to, local))) return local;
  }
  return { commit: await working.resolve(args.commit, isTag) };
}
