// Gemini CLI's hook input and output. Its calls have no ids.
import { IN_BACKGROUND, pathIn, replacedIn, reportOfError, reportOfExit } from '../adapters.js';
import type { HookEvent, Verdict } from '../host.js';
import { objectOf, type Payload, refuse, textOf } from '../payload.js';
import type { Report, ToolUse } from '../protocol.js';

export function blocks({ hook_event_name: name }: Payload): boolean {
  return typeof name !== 'string' || !/^(AfterTool|AfterAgent|SessionEnd)$/.test(name);
}

function useOf(payload: Payload, tool: string, input: Payload): ToolUse {
  if (tool === 'run_shell_command') {
    const cwd = typeof input.dir_path === 'string' ? pathIn(payload, input.dir_path) : textOf(payload, 'cwd');
    return { kind: 'shell', command: textOf(input, 'command'), cwd };
  }
  const path = pathIn(payload, textOf(input, 'file_path'));
  if (tool === 'write_file') return { kind: 'file', path, content: textOf(input, 'content') };
  return {
    kind: 'file',
    path,
    content: replacedIn(path, textOf(input, 'old_string'), textOf(input, 'new_string'), true),
  };
}

function reportOf(tool: string, input: Payload, { error, llmContent }: Payload): Report {
  if (error) return reportOfError((Object(error) as Payload).message ?? error);
  if (tool !== 'run_shell_command') return { outcome: 'succeeded' };
  const text = String(llmContent);
  if (input.is_background === true) return IN_BACKGROUND;
  // The command's output comes first, and then a line for each thing that Gemini has to say of its end.
  const end =
    /(?:\nExit Code: (\d+))?(\nSignal: \w+)?(?:\nBackground PIDs: .*)?\nProcess Group PGID: \d+(\n<\/\w+>)?$/.exec(
      text,
    );
  return end && !end[2]
    ? reportOfExit(Number(end[1] ?? 0))
    : { outcome: 'unknown', reason: 'it was stopped before its end' };
}

export function eventOf(payload: Payload): HookEvent {
  const name = textOf(payload, 'hook_event_name');
  const caller = { session: textOf(payload, 'session_id') };
  if (name === 'AfterAgent' || name === 'SessionEnd') return { type: 'stop', caller, wholeSession: true };
  if (name !== 'BeforeTool' && name !== 'AfterTool')
    return refuse(`${JSON.stringify(name)} is not an event of this hook`, 'Remove the hook from it.');
  const [tool, input] = [textOf(payload, 'tool_name'), objectOf(payload.tool_input, '"tool_input"')];
  if (!/^(run_shell_command|write_file|replace)$/.test(tool)) return { type: 'other' };
  if (name === 'BeforeTool') return { type: 'before', caller, use: useOf(payload, tool, input) };
  const id = tool === 'run_shell_command' ? textOf(input, 'command') : pathIn(payload, textOf(input, 'file_path'));
  return { type: 'after', caller, id, report: reportOf(tool, input, Object(payload.tool_response) as Payload) };
}

export function replyOf(verdict: Verdict): object {
  if (verdict.decision === 'deny') return { decision: 'deny', reason: verdict.reason };
  return verdict.command
    ? { hookSpecificOutput: { hookEventName: 'BeforeTool', tool_input: { command: verdict.command } } }
    : {};
}
