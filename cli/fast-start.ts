import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { Script } from 'node:vm';

// The commands that scripts run again and again start from one bundle with V8's compiled code beside it. That takes
// half the time of loading the same modules one by one. scripts/build-fast-start.js makes the bundle.

/** The files of cli/commands/ that the bundle holds, with their commands. */
export const fastStart = {
  requirement: ['requirement'],
  task: ['task'],
  action: ['act', 'show', 'cancel', 'observe'],
  decisions: ['inbox', 'approve', 'reject', 'settle', 'retry', 'pause', 'resume'],
};

interface Bundle {
  main: (argv: string[]) => Promise<void>;
  /** Loads what only some runs need, so that it is compiled too. */
  warm: () => Promise<unknown>;
}

export async function startFast(argv: string[]): Promise<void> {
  const filename = fileURLToPath(new URL('fast-start-bundle.cjs', import.meta.url));
  const cache = `${filename}.${process.version}.cache`;
  const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
  const script = new Script(readFileSync(filename, 'latin1'), { filename, cachedData });
  const load = script.runInThisContext() as (require: NodeJS.Require, url: string) => Bundle;
  const bundle = load(createRequire(filename), import.meta.url);
  await bundle.main(argv);
  if (cachedData && !script.cachedDataRejected) return;
  try {
    const draft = `${filename}.${process.pid}.cache`;
    writeFileSync(draft, '');
    await bundle.warm();
    writeFileSync(draft, script.createCachedData());
    renameSync(draft, cache);
  } catch {
    // An installation that we may not write to only starts a little slower.
  }
}
