// Cursor's hook input and output.
import { pathIn, quoted, replacedIn, reportOfError, reportOfExit } from '../adapters.js';
import type { HookEvent, Verdict } from '../host.js';
import { objectOf, parseObject, type Payload, refuse, textOf } from '../payload.js';
import type { Report, ToolUse } from '../protocol.js';

export function blocks({ hook_event_name: name }: Payload): boolean {
  return typeof name !== 'string' || !/^(postToolUse(Failure)?|stop|sessionEnd)$/.test(name);
}

function useOf(payload: Payload): ToolUse | undefined {
  const [tool, input] = [textOf(payload, 'tool_name'), objectOf(payload.tool_input, '"tool_input"')];
  const folders = [input.working_directory, input.cwd, payload.cwd, ...[payload.workspace_roots].flat()];
  const cwd =
    folders.find((one): one is string => typeof one === 'string' && one.startsWith('/')) ??
    refuse("the hook's input names no folder");
  if (tool === 'Shell') return { kind: 'shell', command: textOf(input, 'command'), cwd };
  if (tool !== 'Write' && tool !== 'Delete') return undefined;
  const path = pathIn({ cwd }, textOf(input, 'file_path' in input ? 'file_path' : 'path'));
  if (tool === 'Delete') return { kind: 'shell', command: `rm ${quoted(path)}`, cwd };
  if ('old_string' in input)
    return {
      kind: 'file',
      path,
      content: replacedIn(path, textOf(input, 'old_string'), textOf(input, 'new_string'), input.replace_all === true),
    };
  return { kind: 'file', path, content: textOf(input, 'content' in input ? 'content' : 'contents') };
}

function reportOf({ tool_name: tool, tool_output: output }: Payload): Report {
  if (tool !== 'Shell') return { outcome: 'succeeded' };
  const { exitCode } =
    typeof output === 'string' && output.startsWith('{')
      ? parseObject(output, '"tool_output"')
      : (Object(output) as Payload);
  return typeof exitCode === 'number'
    ? reportOfExit(exitCode)
    : { outcome: 'unknown', reason: 'Cursor gave no exit code' };
}

export function eventOf(payload: Payload): HookEvent {
  const name = textOf(payload, 'hook_event_name');
  const caller = { session: textOf(payload, 'conversation_id') };
  const id = (): string => textOf(payload, 'tool_use_id');
  switch (name) {
    case 'preToolUse': {
      const use = useOf(payload);
      return use ? { type: 'before', caller, id: id(), use } : { type: 'other' };
    }
    case 'postToolUse':
      return { type: 'after', caller, id: id(), report: reportOf(payload) };
    case 'postToolUseFailure': {
      const stopped = payload.is_interrupt === true || payload.failure_type === 'timeout';
      return {
        type: 'after',
        caller,
        id: id(),
        report: reportOfError(stopped ? 'it was interrupted, or timed out' : payload.error_message),
      };
    }
    case 'stop':
    case 'sessionEnd':
      return { type: 'stop', caller, wholeSession: true };
    default:
      return refuse(`${JSON.stringify(name)} is not an event of this hook`, 'Remove the hook from it.');
  }
}

export function replyOf(verdict: Verdict): object {
  return verdict.decision === 'deny'
    ? { permission: 'deny', user_message: verdict.reason, agent_message: verdict.reason }
    : { permission: 'allow' };
}
