import { homedir, tmpdir } from 'node:os';
import { basename, dirname, isAbsolute, resolve } from 'node:path';
import { CountersignError } from '../../../domain/base/fault.js';
import { limits } from '../../../domain/base/limits.js';
import type { Details, Part } from '../../../domain/tools/subject.js';
import { clip, quote } from '../../../domain/base/text.js';
import type { ArgsOf } from '../../../domain/tools/tools.js';
import { changesOf, type Change } from './files.js';
import { readLine, type Step } from './line.js';
import { objectionsTo, ofReading, ofSigner, type Objection, type Surroundings } from './refusals.js';
import { pathsOf } from './words.js';

type Remark = (Objection & { part?: Part }) | undefined;

const DEVICE = /^\/dev\/(null|stdout|stderr|tty|fd\/\d+)$/;
const PARTS_JUDGED = 2000;
/** Globs and aliases are looked up on disk while the worker does nothing else. */
const LOOKING_MS = 3000;

/** The target of a folder's entry, even if that is a link. A resource's root stays that resource's. */
function entryTarget(path: string, places: Surroundings): string | undefined {
  const target = places.targetOf(path);
  const folder = target?.endsWith(':') || /\/\.{0,2}$/.test(path) ? undefined : places.targetOf(dirname(path));
  return folder ? `${folder}${folder.endsWith(':') ? '' : '/'}${basename(path)}` : target;
}

function ofChange({ tool, file, whole, itself }: Change, folders: string[], places: Surroundings): Remark[] {
  // Even of a path that is known in part, the end can tell.
  if (!file.known) return [{ refusal: places.forbidden(`/${file.text}`) }];
  return pathsOf(file, folders)
    .filter((path) => !DEVICE.test(resolve(path)))
    .map((path) => {
      const refusal = places.forbidden(path, whole);
      const target = itself ? entryTarget(path, places) : places.targetOf(path);
      if (refusal) return { refusal };
      if (target) return { part: { tool, target, args: {} } };
      return { doubt: `it changes ${resolve(path)}, which lies in no resource of type files` };
    });
}

function remarksOn(step: Step, resource: string, places: Surroundings): Remark[] {
  switch (step.kind) {
    case 'doubt':
      return [{ doubt: step.why }];
    case 'assign':
      if (step.name === 'COUNTERSIGN_AS') return [ofSigner(step.value, places)];
      return step.name.startsWith('GIT_CONFIG') && step.value.text.includes('alias.')
        ? [{ doubt: 'it redefines a git command' }]
        : [];
    case 'read':
      return [ofReading(step.file, step.folders, places)];
    case 'write': {
      const isKnown = pathsOf(step.file, step.folders).length > 0;
      const doubt = isKnown ? undefined : `where ${quote(step.file.text)} is written is known only when the line runs`;
      return [{ doubt }, ...ofChange({ tool: 'file.write', file: step.file }, step.folders, places)];
    }
    case 'run': {
      const args = { argv: step.args.map(({ text }) => text) };
      return [
        { part: { tool: 'command.run', target: `${resource}:${step.program}`, args } },
        ...changesOf(step).flatMap((change) => ofChange(change, step.folders, places)),
        ...objectionsTo(step, places),
      ];
    }
  }
}

function partText({ tool, target, args }: Part): string {
  const argv = Array.isArray(args.argv) && args.argv.length > 0 ? JSON.stringify(args.argv) : '';
  return clip(`${tool} ${target} ${argv}`.trim(), limits.previewChars);
}

/** Takes a line of shell apart for the rules: each command on `resource`, and each file that it plainly changes. */
export function describeLine({ command, cwd }: ArgsOf<'shell.run'>, resource: string, places: Surroundings): Details {
  if (!isAbsolute(cwd)) {
    throw new CountersignError('invalid_input', `the folder ${quote(cwd)} is not absolute`, 'Give its whole path.');
  }
  const steps = readLine(command, cwd, { HOME: homedir(), TMPDIR: tmpdir(), COUNTERSIGN_HOME: places.home });
  const deadline = Date.now() + LOOKING_MS;
  const remarks = distinct(steps).flatMap((step) =>
    Date.now() < deadline
      ? remarksOn(step, resource, places)
      : { doubt: 'it names too many files to look at them all' },
  );
  const all = distinct(remarks.flatMap((remark) => remark?.part ?? []));
  const parts = all.slice(0, PARTS_JUDGED);
  const tooMany = all.length > parts.length ? `it has more than ${PARTS_JUDGED} commands and files` : undefined;
  const doubt = remarks.find((remark) => remark?.doubt)?.doubt ?? tooMany;
  const refusal = remarks.find((remark) => remark?.refusal)?.refusal;
  const summary = [`Runs in ${cwd}, and was judged as:`, ...parts.slice(0, limits.listItems).map(partText)].join('\n');
  return { type: 'details', version: 1, summary, parts, ...(doubt && { doubt }), ...(refusal && { refusal }) };
}

function distinct<T>(items: T[]): T[] {
  return [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
}
