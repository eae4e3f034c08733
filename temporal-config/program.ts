import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { CountersignError, messageOf } from '../domain/base/fault.js';
import { clip, quote } from '../domain/base/text.js';
import { isProgram } from '../home/files.js';

const run = promisify(execFile);

/** The release that we test against. It holds server 1.31. */
const RELEASE = '1.7.0';
const INSTALL_TIMEOUT_MS = 15 * 60_000;
const PROGRESS_EVERY_MS = 5000;

const windows = process.platform === 'win32';
const executable = (name: string): string => (windows ? `${name}.exe` : name);

export type Progress = (line: string) => void;

export interface ProgramOptions {
  progress?: Progress;
  env?: NodeJS.ProcessEnv;
  /** The archive to fetch in place of Temporal's own. */
  downloadUrl?: string;
}

/** A way to get the program. `into` fills an empty folder and gives the program's path within it. */
interface Source {
  name: string;
  into(folder: string): Promise<string>;
}

/** The `temporal` program: from the setting, else PATH, else our cache, else conda-forge, else Temporal's download. */
export async function findProgram(options: ProgramOptions = {}): Promise<string> {
  const { env = process.env, progress = () => {}, downloadUrl = officialUrl() } = options;
  const setting = env.COUNTERSIGN_TEMPORAL_BIN;
  if (setting) {
    const program = isProgram(setting) ? resolve(setting) : onPath(setting, env);
    if (program) return program;
    const help = 'Set it to the path of the `temporal` program, or unset it to have one installed.';
    throw new CountersignError('invalid_input', `COUNTERSIGN_TEMPORAL_BIN names no program: ${quote(setting)}`, help);
  }
  const cached = join(cacheFolder(env), 'temporal', 'bin', executable('temporal'));
  const found = onPath('temporal', env) ?? (isProgram(cached) ? cached : undefined);
  if (found) return found;
  await install(cached, [...condaSources(env), downloadSource(downloadUrl)], progress);
  return cached;
}

export function cacheFolder(env: NodeJS.ProcessEnv = process.env): string {
  return join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'countersign');
}

export function onPath(name: string, env: NodeJS.ProcessEnv = process.env): string | undefined {
  const folders = (env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, executable(name))).find(isProgram);
}

async function install(destination: string, sources: Source[], progress: Progress): Promise<void> {
  const failures: string[] = [];
  for (const source of sources) {
    progress(`Installing the Temporal server from ${source.name}. This happens once.`);
    const began = Date.now();
    const tick = (): void => progress(`Still installing (${Math.round((Date.now() - began) / 1000)} s)`);
    const ticker = setInterval(tick, PROGRESS_EVERY_MS);
    try {
      await installFrom(source, destination);
      return progress(`Installed ${destination}`);
    } catch (error) {
      failures.push(`${source.name}: ${reasonOf(error)}`);
    } finally {
      clearInterval(ticker);
    }
    // Another process may have succeeded meanwhile.
    if (isProgram(destination)) return;
  }
  const help =
    'Install the Temporal CLI (`brew install temporal`, or see https://docs.temporal.io/cli) and put it on PATH, ' +
    'or set COUNTERSIGN_TEMPORAL_BIN to its path.';
  throw new CountersignError('unavailable', `cannot install the Temporal server (${failures.join('; ')})`, help);
}

/** Each installer works in a folder of its own, and only a program that runs is renamed into place. */
async function installFrom(source: Source, destination: string): Promise<void> {
  fs.mkdirSync(dirname(destination), { recursive: true });
  const draft = fs.mkdtempSync(join(dirname(destination), '.draft-'));
  try {
    const program = await source.into(draft);
    await run(program, ['--version']);
    fs.renameSync(program, destination);
  } finally {
    fs.rmSync(draft, { recursive: true, force: true });
  }
}

function condaSources(env: NodeJS.ProcessEnv): Source[] {
  return ['micromamba', 'mamba', 'conda'].flatMap((name) => {
    const conda = onPath(name, env);
    if (!conda) return [];
    const into = async (folder: string): Promise<string> => {
      const prefix = join(folder, 'env');
      const from = ['--override-channels', '-c', 'conda-forge', `temporalio-cli>=${RELEASE}`];
      await run(conda, ['create', '-y', '-q', '-p', prefix, ...from], { env, timeout: INSTALL_TIMEOUT_MS });
      const places = ['bin', 'Library/bin'].map((bin) => join(prefix, bin, executable('temporal')));
      return places.find(isProgram) ?? join(prefix, executable('temporal'));
    };
    return [{ name: `conda-forge with ${name}`, into }];
  });
}

function downloadSource(url: string): Source {
  const into = async (folder: string): Promise<string> => {
    const response = await fetch(url, { signal: AbortSignal.timeout(INSTALL_TIMEOUT_MS) });
    if (!response.ok || !response.body) throw new Error(`it answered ${response.status}`);
    await pipeline(response.body, fs.createWriteStream(join(folder, 'archive')));
    // Windows' own tar reads the zip file that is served there.
    await run('tar', ['-xf', 'archive', executable('temporal')], { cwd: folder });
    return join(folder, executable('temporal'));
  };
  return { name: new URL(url).host, into };
}

function officialUrl(): string {
  const platform = windows ? 'windows' : process.platform;
  const arch = process.arch === 'x64' ? 'amd64' : process.arch;
  return `https://temporal.download/cli/archive/v${RELEASE}?platform=${platform}&arch=${arch}`;
}

/** `fetch` hides the reason in `cause`, and a failed program gives it last. */
function reasonOf(error: unknown): string {
  const message = messageOf(error instanceof Error && error.cause ? error.cause : error);
  return clip(message.trim().split('\n').at(-1) ?? '', 200);
}
