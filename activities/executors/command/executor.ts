import fs from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { CountersignError } from '../../../domain/base/fault.js';
import type { JsonObject } from '../../../domain/base/json.js';
import { limits } from '../../../domain/base/limits.js';
import { clip, quote } from '../../../domain/base/text.js';
import { suggest } from '../../../domain/base/validate.js';
import { isProgram } from '../../../home/files.js';
import type { Call, Executor, Identity } from '../executor.js';
import { versionOf } from '../files/snapshot.js';
import { type Ending, runProgram, workerPath } from '../program.js';
import { withoutCredentials } from '../settings.js';

type CommandCall = Call<'command'>;
type Resolution = { program: string; cwd: string; fingerprint: string };

const environmentOf = ({ resource }: CommandCall) => ({ PATH: workerPath(), ...resource.env });

function findProgram(call: CommandCall, name: string): string | undefined {
  const folders = name.includes('/') ? ['.'] : environmentOf(call).PATH.split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(call.resource.cwd, folder, name)).find(isProgram);
}

function surroundingsOf({ name, resource, ...call }: CommandCall): Omit<Resolution, 'program'> {
  if (!fs.statSync(resource.cwd, { throwIfNoEntry: false })?.isDirectory()) {
    const message = `the cwd of "${name}", ${quote(resource.cwd)}, is not a folder`;
    throw new CountersignError('invalid_input', message, 'Create it, or mend the cwd in countersign.yaml.');
  }
  const cwd = fs.realpathSync.native(resource.cwd);
  return { cwd, fingerprint: call.fingerprint(JSON.stringify([cwd, withoutCredentials(resource.env, call.redact)])) };
}

function listedProgram(call: CommandCall): string {
  const { name, path, resource } = call;
  if (!resource.programs.includes(path)) {
    const message = `${quote(path)} is not among the programs of "${name}"`;
    throw new CountersignError('invalid_input', message, suggest(path, resource.programs));
  }
  const program = findProgram(call, path);
  if (program) return program;
  const help = `Install it and make it executable, or set PATH in the env of "${name}".`;
  throw new CountersignError('invalid_input', `the program ${quote(path)} was not found`, help);
}

/** A script that is edited after its approval is another request. Hashing a large binary would slow every call. */
async function observeProgram(program: string): Promise<JsonObject> {
  const { size, mtimeMs } = fs.statSync(program);
  const bytes = size <= limits.inlineFileBytes && (await fs.promises.readFile(program).catch(() => undefined));
  return bytes ? versionOf(bytes) : { bytes: size, modified: Math.floor(mtimeMs) };
}

function launch(call: CommandCall, program: string, argv: string[], identity: Identity): Promise<Ending> {
  const env = {
    ...environmentOf(call),
    COUNTERSIGN_REF: identity.ref,
    COUNTERSIGN_TRY: String(identity.try),
    ...(identity.traceparent && { TRACEPARENT: identity.traceparent }),
  };
  return runProgram({ program, argv, cwd: call.resource.cwd, env, timeoutMs: call.resource.timeout, tied: true });
}

function resultOf({ exitCode, leftRunning, ...output }: Ending, redact: Call['redact']) {
  const [stdout, stderr] = [output.stdout.read(redact), output.stderr.read(redact)];
  return {
    exitCode: exitCode ?? null,
    stdout: stdout.text,
    stderr: stderr.text,
    ...((stdout.truncated || stderr.truncated) && { truncated: true }),
    ...(leftRunning && { leftRunning }),
  };
}

export const command: Executor<'command'> = {
  quick: () => true,

  async prepare(call) {
    const surroundings = surroundingsOf(call);
    const program = listedProgram(call);
    return {
      targets: [call.request.target],
      resolution: { program, ...surroundings } satisfies Resolution,
      observed: { program: await observeProgram(program) },
      commit: { program: 'observed' },
      read: false,
      locks: [],
    };
  },

  async send(call, _prepared, identity) {
    const program = findProgram(call, call.path);
    if (!program) return { state: 'not_run', reason: `the program ${quote(call.path)} was not found` };
    const ending = await launch(call, program, call.request.args.argv, identity);
    const reason = `${call.path} ${ending.how}`;
    if (!ending.started) return { state: 'not_run', reason };
    const result = resultOf(ending, call.redact);
    if (ending.exitCode === undefined) return { state: 'unknown', result, reason, interrupted: true };
    return ending.exitCode === 0 ? { state: 'succeeded', result } : { state: 'failed', result, reason };
  },

  observes: ({ lookup }) => lookup !== undefined,

  async observe(call, prepared, identity) {
    const [name = '', ...argv] = call.resource.lookup ?? [];
    const program = findProgram(call, name);
    if (!program) return { found: 'unclear', detail: `the lookup program ${quote(name)} was not found` };
    if (surroundingsOf(call).fingerprint !== prepared.resolution.fingerprint) {
      return { found: 'unclear', detail: `the cwd or env of "${call.name}" has changed since the try` };
    }
    const ending = await launch(call, program, argv, identity);
    const { exitCode, how } = ending;
    const result = resultOf(ending, call.redact);
    const said = clip(result.stdout.trim().replace(/\s+/g, ' '), limits.previewChars);
    const found = exitCode === 0 ? 'present' : exitCode === 1 ? 'absent' : 'unclear';
    return { found, detail: `the lookup ${how}${said && `: ${said}`}`, ...(found === 'present' && { result }) };
  },
};
