import { posix } from 'node:path';
import { quote } from '../../../domain/base/text.js';
import { Mirror, range } from './mirror.js';
import { refuseGit, type GitCall } from './process.js';
import { findRemote, listRefs, remoteAt, type Remote } from './remote.js';
import { WorkingRepository } from './working.js';

interface Submodule {
  path: string;
  commit: string;
  /** Both are missing when `.gitmodules` does not list the path. */
  name?: string;
  url?: string;
}

async function submodulesOf(mirror: Mirror, commit: string): Promise<Submodule[]> {
  const entries = await mirror.text(['ls-tree', '-r', '-d', '-z', commit]);
  const links = [...entries.matchAll(/(?<=^|\0)160000 commit (\w+)\t([^\0]*)/g)];
  if (links.length === 0) return [];
  const listed = await mirror.ask(['config', '--no-includes', `--blob=${commit}:.gitmodules`, '--null', '--list']);
  const settings = [...(listed ?? '').matchAll(/(?<=^|\0)submodule\.([^\n\0]+)\.(path|url)\n([^\0]*)/g)];
  return links.map(([, id = '', path = '']) => {
    const name = settings.findLast(([, , key, value]) => key === 'path' && value === path)?.[1];
    const url = settings.findLast(([, owner, key]) => key === 'url' && owner === name)?.[3];
    return { path, commit: id, name, url };
  });
}

/** An address as its server and the path there. A folder on this machine has no server. */
function partsOf(address: string): [string, string] {
  const plain = address.replace(/^file:\/\//, '');
  const [server = ''] = /^[a-z+]+:\/\/[^/]*|^[^/]*:/i.exec(plain) ?? [];
  return [server, plain.slice(server.length)];
}

/** A relative URL starts at the repository's own. */
function addressOf({ remote, call }: Mirror, url: string): string {
  const [server, path] = partsOf(remote.address);
  return remoteAt(call, /^\.\.?\//.test(url) ? server + posix.join(path, url) : url).address;
}

/**
 * A way to ask the repository at an address. Agents write `.gitmodules`, so credentials go only where the configuration
 * already sends them: to another resource's remote, or to this one's server.
 */
async function wayTo({ call, remote }: Mirror, address: string): Promise<[GitCall, Remote] | undefined> {
  const bare = (one: string): string =>
    partsOf(one)
      .join('')
      .replace(/(\.git)?\/?$/, '');
  for (const name of call.resourceNames) {
    try {
      const resource = call.resourceNamed(name);
      if (resource.type !== 'git') continue;
      const other = { ...call, name, resource };
      const found = await findRemote(other);
      if (bare(found.address) === bare(address)) return [other, found];
    } catch {
      // A resource that this worker cannot use is no way there.
    }
  }
  const [server, path] = partsOf(address);
  if (server !== partsOf(remote.address)[0] || (server && !/^[\w/~][\w./~%+-]*$/.test(path))) return undefined;
  return [call, remoteAt(call, partsOf(remote.url)[0] + path)];
}

/** Whether a branch or a tag of a remote holds a commit. */
async function holds(call: GitCall, remote: Remote, commit: string): Promise<boolean> {
  const refs = [...(await listRefs(call, remote)).ids].filter(([ref]) => /^refs\/(heads|tags)\//.test(ref));
  if (refs.some(([, id]) => id === commit)) return true;
  const tips = refs.filter(([ref]) => !ref.endsWith('^{}')).map(([, id]) => id);
  const mirror = await Mirror.open(call, remote, commit);
  await mirror.fetch(tips);
  if ((await mirror.ask(['cat-file', '-e', commit])) === undefined) return false;
  return (await mirror.text(['rev-list', '--max-count=1', '--stdin'], { input: range(commit, tips) })) === '';
}

async function checkPublished(mirror: Mirror, { path, commit, name, url }: Submodule): Promise<void> {
  if (!name || !url) {
    const help = 'Add it with git submodule add, or take it out with git rm --cached.';
    refuseGit(`${quote(path)} is a repository of its own, and .gitmodules gives no URL to clone it from`, help);
  }
  const address = addressOf(mirror, url);
  const what = `the submodule ${quote(path)} is at ${commit}`;
  const way = await wayTo(mirror, address);
  const held = way && (await holds(...way, commit).catch(() => undefined));
  if (held === false) refuseGit(`${what}, which ${quote(address)} lacks`, "Push the submodule's commit first.");
  // With no answer from its remote, go by what the checkout last saw there, as git's own check does.
  if (held || (await (await WorkingRepository.open(mirror.call)).sawPushed({ name, path }, commit))) return;
  const help = 'Push that commit and run git fetch in the submodule, or add its remote as a git resource.';
  refuseGit(`${what}, and nothing shows that ${quote(address)} has it`, help);
}

/** Refuses a commit that a recursive clone could not check out. What the remote's history already names is let be. */
export async function checkSubmodules(mirror: Mirror, commit: string, published: string[]): Promise<void> {
  let fresh = await submodulesOf(mirror, commit);
  if (fresh.length === 0) return;
  const walk = await mirror.lines(['rev-list', '--boundary', '--stdin'], { input: range(commit, published) });
  if (walk.length === 0) return;
  for (const edge of walk.filter((line) => line.startsWith('-'))) {
    const known = await submodulesOf(mirror, edge.slice(1));
    fresh = fresh.filter((one) => !known.some((old) => old.commit === one.commit && old.url === one.url));
  }
  for (const submodule of fresh) await checkPublished(mirror, submodule);
}
