import { CountersignError, faultOf } from '../domain/fault.js';
import type { HookAnswer } from '../gateway/hook-answer.js';
import { locateHome } from '../home/location.js';
import { Calls, type HookOptions } from './claude-code-calls.js';
import { parseFields, textOf, useOf, type Fields } from './claude-code-event.js';

/** How long a call that needs a person waits for them, unless told. */
const WAIT_MS = 20_000;
/** With the engine's allowance this stays under the host's own time-out of ten minutes, after which it goes on. */
const LONGEST_WAIT_MS = 540_000;
/** How long the engine has to answer, beyond any wait for a person. */
const ENGINE_MS = 20_000;
const BLOCKS = 2;

type Decision = { permissionDecision: 'allow' | 'deny'; permissionDecisionReason: string } | Record<string, never>;

async function optionsOf(argv: string[]): Promise<HookOptions & { skipPrompts: boolean }> {
  const usage = (problem: string): never => {
    throw new CountersignError('invalid_input', problem, 'Usage: countersign hook claude-code --task REQ/TASK');
  };
  const given = new Map<string, string>();
  const words: string[] = [];
  for (const rest = [...argv]; rest.length > 0;) {
    const arg = rest.shift() ?? '';
    const [, name, value] = /^--(task|as|shell|wait)(?:=(.*))?$/s.exec(arg) ?? [];
    if (name) given.set(name, value ?? rest.shift() ?? usage(`${arg} needs a value`));
    else if (arg !== '--json' && arg !== '--skip-prompts') words.push(arg);
  }
  if (words.join(' ') !== 'hook claude-code') usage(`${JSON.stringify(words.join(' '))} is not a hook`);
  const wait = given.get('wait');
  const seconds = wait && /^(\d+)s$|^0$/.exec(wait);
  const waitMs =
    wait === undefined
      ? WAIT_MS
      : seconds
        ? Number(seconds[1] ?? 0) * 1000
        : (await import('../domain/duration.js')).durationMs(wait);
  return {
    home: locateHome(),
    task: given.get('task') ?? usage('--task is missing'),
    as: given.get('as') ?? (process.env.COUNTERSIGN_AS || undefined),
    shell: given.get('shell'),
    waitMs:
      waitMs !== undefined && waitMs <= LONGEST_WAIT_MS
        ? waitMs
        : usage(`--wait ${wait} is not a duration of at most 9m`),
    skipPrompts: argv.includes('--skip-prompts'),
  };
}

function standardInput(): Promise<string> {
  let text = '';
  return new Promise((resolve, reject) => {
    process.stdin.setEncoding('utf8').on('data', (chunk: string) => (text += chunk));
    process.stdin.on('error', reject).on('end', () => resolve(text));
  });
}

const deny = (reason: string): Decision => ({ permissionDecision: 'deny', permissionDecisionReason: reason });

/** An `allow` skips the host's own prompt, so a rule alone never gives one unless the user has asked for that. */
function decisionOf({ handed, approved, ref, state, reason, next }: HookAnswer, skipPrompts: boolean): Decision {
  if (handed) {
    const permissionDecisionReason = `Countersign released ${ref}.`;
    return approved || skipPrompts ? { permissionDecision: 'allow', permissionDecisionReason } : {};
  }
  const why = reason ? `: ${reason}` : '';
  if (state === 'denied' || state === 'rejected') return deny(`Countersign ${state} this call (${ref})${why}.`);
  if (state === 'stale') return deny(`Not run: ${ref} is stale${why}. Make the call again if it is still wanted.`);
  if (state !== 'waiting') return deny(`Not run by this call: ${ref} is ${state}${why}.`);
  return deny(
    `Not run yet: ${ref} is waiting${why}. Tell the user that ${next}. After that, make the very same call again.`,
  );
}

/** Writes the answer before leaving, since connections that are still open would hold the process. */
function leave(code: number, decision?: Decision, problem = ''): void {
  const output =
    decision && `${JSON.stringify({ hookSpecificOutput: { hookEventName: 'PreToolUse', ...decision } })}\n`;
  const exit = (): never => process.exit(code);
  process.exitCode = code;
  if (problem) process.stderr.write(`${problem}\n`);
  if (output) process.stdout.on('error', exit).write(output, exit);
  else exit();
}

async function handle(
  name: string,
  event: Fields,
  options: HookOptions & { skipPrompts: boolean },
): Promise<Decision | undefined> {
  switch (name) {
    case 'PreToolUse': {
      const use = useOf(event);
      return use ? decisionOf(await new Calls(options, event).begin(use), options.skipPrompts) : {};
    }
    case 'PostToolUse':
    case 'PostToolUseFailure':
      return void (await new Calls(options, event).end(name === 'PostToolUse'));
    case 'Stop':
    case 'SubagentStop':
    case 'SessionEnd':
      return void (await new Calls(options, event).stop(name === 'SessionEnd'));
    default:
      throw new CountersignError(
        'invalid_input',
        `${JSON.stringify(name)} is not an event of this hook`,
        'Remove the hook from it.',
      );
  }
}

/** Handles one event of Claude Code. Whatever goes wrong before a tool's use ends in a denial. */
export async function runHook(argv: string[]): Promise<void> {
  let name = 'PreToolUse';
  let left = false;
  const end: typeof leave = (...how) => {
    if (!left) leave(...how);
    left = true;
  };
  const fail = (error: unknown): void => {
    const { code, message, help } = faultOf(error);
    // After a tool's use there is nothing to block, and to block a stop would keep the agent going for ever.
    if (/^(PostToolUse(Failure)?|(Subagent)?Stop|SessionEnd)$/.test(name))
      return end(1, undefined, `Countersign recorded no outcome: ${message}. ${help}`);
    const reason = `Countersign denied this call: ${message}. ${help}`;
    return code === 'forbidden' ? end(0, deny(reason)) : end(BLOCKS, deny(reason), reason);
  };
  const giveUp = (message: string) => () =>
    fail(new CountersignError('unavailable', message, 'A person can run: countersign doctor'));
  process.exitCode = BLOCKS;
  process.on('uncaughtException', fail);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, giveUp('the hook was stopped'));
  try {
    const silence = setTimeout(giveUp('no input came'), ENGINE_MS);
    const event = parseFields(await standardInput(), "the hook's input");
    if (event.hook_event_name !== undefined) name = textOf(event, 'hook_event_name');
    const options = await optionsOf(argv);
    clearTimeout(silence);
    setTimeout(giveUp('the engine did not answer in time'), options.waitMs + ENGINE_MS);
    end(0, await handle(name, event, options));
  } catch (error) {
    fail(error);
  }
}
