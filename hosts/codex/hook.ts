// Codex's hook input and output.
import fs from 'node:fs';
import { reportOfExit, withInput } from '../adapters.js';
import type { Ended, HookEvent, Verdict } from '../host.js';
import { objectOf, parseObject, type Payload, refuse, textOf } from '../payload.js';
import type { Report } from '../protocol.js';

const TRANSCRIPT_BYTES = 512 * 1024;

export function blocks({ hook_event_name: name }: Payload): boolean {
  return typeof name !== 'string' || !/^(PostToolUse|Stop|SessionEnd)$/.test(name);
}

function reportIn(output: unknown): Report | undefined {
  // Only what stands before the command's own output is Codex's word.
  const code = /^(?:Process exited with code|Exit code:) (-?\d+)$/m.exec(
    String(output).split(/^Output:$/m)[0] ?? '',
  )?.[1];
  return code === undefined ? undefined : reportOfExit(Number(code));
}

/** No event gives a line's exit code, but the end of the session's transcript has it by the next event. */
function endedIn({ transcript_path: path }: Payload): Ended[] {
  if (typeof path !== 'string' || !fs.existsSync(path)) return [];
  const [file, tail] = [fs.openSync(path, 'r'), Buffer.alloc(TRANSCRIPT_BYTES)];
  const length = fs.readSync(file, tail, { position: Math.max(0, fs.fstatSync(file).size - TRANSCRIPT_BYTES) });
  fs.closeSync(file);
  const whole = tail.toString('utf8', 0, length).split('\n').slice(1, -1);
  return whole
    .filter((line) => line.includes('_call_output"'))
    .flatMap((line) => {
      const { call_id: id, output } = Object(parseObject(line, path).payload) as Payload;
      const report = reportIn(output);
      return typeof id === 'string' && report ? { id, report } : [];
    });
}

export function eventOf(payload: Payload): HookEvent {
  const name = textOf(payload, 'hook_event_name');
  const caller = { session: textOf(payload, 'session_id'), agent: payload.agent_id };
  if (name === 'Stop' || name === 'SessionEnd')
    return { type: 'stop', caller, wholeSession: name === 'SessionEnd', ended: endedIn(payload) };
  if (name !== 'PreToolUse')
    return refuse(`${JSON.stringify(name)} is not an event of this hook`, 'Remove the hook from it.');
  const tool = textOf(payload, 'tool_name');
  if (tool !== 'Bash' && tool !== 'apply_patch') return { type: 'other' };
  const given = textOf(objectOf(payload.tool_input, '"tool_input"'), 'command');
  const use = {
    kind: 'shell',
    command: tool === 'Bash' ? given : withInput(tool, given),
    cwd: textOf(payload, 'cwd'),
  } as const;
  return { type: 'before', caller, id: textOf(payload, 'tool_use_id'), use, ended: endedIn(payload) };
}

/** Codex takes `allow` only as the bearer of a rewritten call. */
export function replyOf(verdict: Verdict): object {
  const said =
    verdict.decision === 'deny'
      ? { permissionDecision: 'deny', permissionDecisionReason: verdict.reason }
      : verdict.command && { permissionDecision: 'allow', updatedInput: { command: verdict.command } };
  return said ? { hookSpecificOutput: { hookEventName: 'PreToolUse', ...said } } : {};
}
