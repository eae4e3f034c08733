// Copilot CLI's hook input and output. Its calls have no ids, and its events no names.
import { IN_BACKGROUND, pathIn, replacedIn, reportOfError, reportOfExit, withInput } from '../adapters.js';
import type { HookEvent, Verdict } from '../host.js';
import { objectOf, parseObject, type Payload, textOf } from '../payload.js';
import type { Report } from '../protocol.js';

export function blocks(payload: Payload): boolean {
  return !['toolResult', 'error', 'stopReason', 'reason'].some((name) => name in payload);
}

/** Older versions send the arguments as JSON text, and a patch is plain text. */
function argsOf({ toolName, toolArgs }: Payload): Payload {
  if (typeof toolArgs !== 'string') return objectOf(toolArgs, '"toolArgs"');
  return toolName === 'apply_patch' && !toolArgs.startsWith('{')
    ? { input: toolArgs }
    : parseObject(toolArgs, '"toolArgs"');
}

const lineOf = (tool: string, args: Payload): string =>
  tool === 'bash' ? textOf(args, 'command') : withInput(tool, textOf(args, 'input' in args ? 'input' : 'patch'));

function reportOf(tool: string, { error, toolResult }: Payload): Report {
  if (error !== undefined) return reportOfError(error);
  const { resultType, textResultForLlm: text } = Object(toolResult) as Payload;
  if (resultType !== 'success') return reportOfError(text);
  if (tool !== 'bash') return { outcome: 'succeeded' };
  const code = /with exit code (\d+)>\s*$/.exec(String(text))?.[1];
  return code === undefined ? IN_BACKGROUND : reportOfExit(Number(code));
}

export function eventOf(payload: Payload): HookEvent {
  const caller = { session: textOf(payload, 'sessionId') };
  if (!blocks(payload) && !('toolName' in payload)) return { type: 'stop', caller, wholeSession: true };
  const tool = textOf(payload, 'toolName');
  if (!/^(bash|apply_patch|create|edit)$/.test(tool)) return { type: 'other' };
  const args = argsOf(payload);
  const isFile = tool === 'create' || tool === 'edit';
  const id = isFile ? pathIn(payload, textOf(args, 'path')) : lineOf(tool, args);
  if (!blocks(payload)) return { type: 'after', caller, id, report: reportOf(tool, payload) };
  if (!isFile) return { type: 'before', caller, use: { kind: 'shell', command: id, cwd: textOf(payload, 'cwd') } };
  const content =
    tool === 'create' ? textOf(args, 'file_text') : replacedIn(id, textOf(args, 'old_str'), textOf(args, 'new_str'));
  return { type: 'before', caller, use: { kind: 'file', path: id, content } };
}

export function replyOf(verdict: Verdict, payload: Payload): object {
  return {
    ...(verdict.decision !== 'pass' && {
      permissionDecision: verdict.decision,
      permissionDecisionReason: verdict.reason,
    }),
    ...(verdict.command && { modifiedArgs: { ...argsOf(payload), command: verdict.command } }),
  };
}
