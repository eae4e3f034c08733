import { clip, plural } from '../../../domain/base/text.js';
import { Mirror, range } from './mirror.js';
import type { GitCall } from './process.js';
import type { Remote } from './remote.js';

const NAMED_COMMITS = 3;
const COMMIT_CHARS = 100;

interface Move {
  ref: string;
  before: string | null;
  head: string | null;
}

/** What became of a ref since an earlier look. Git knows who wrote a commit, though not who pushed it. */
export async function describeMove(call: GitCall, remote: Remote, { ref, before, head }: Move): Promise<string> {
  const name = ref.replace(/^refs\/(heads|tags)\//, '');
  if (!head) return `${name} was deleted`;
  const mirror = await Mirror.open(call, remote, head);
  await mirror.fetch([head]);
  // The earlier head may be gone from the remote, and then only a mirror that saw it still has it.
  const walk = async (tip: string, ...argv: string[]): Promise<string[]> =>
    mirror.lines(['rev-list', '--ignore-missing', ...argv, '--stdin'], { input: tip });
  const added = range(head, before ? [before] : []);
  const listed = await walk(added, `--max-count=${before ? NAMED_COMMITS : 1}`, '--format=  %h by %an, "%s"');
  const commits = listed.filter((line) => line.startsWith('  ')).map((line) => clip(line.trim(), COMMIT_CHARS));
  if (!before) return `${name} was created, at ${commits.join('')}`;
  if (commits.length === 0) return `${name} was set back to ${head.slice(0, 7)}`;
  const [[count], [lost]] = [await walk(added, '--count'), await walk(range(before, [head]), '--count')];
  const rest = Number(count) > commits.length ? ', …' : '';
  const how = Number(lost) > 0 ? 'force-pushed' : 'pushed';
  return `someone ${how} ${plural(Number(count), 'commit')} to ${name} (${commits.join(', ')}${rest})`;
}
