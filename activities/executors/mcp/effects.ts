import {
  InsufficientScopeError,
  INTERNAL_ERROR,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type CallToolResult,
} from '@modelcontextprotocol/client';
import { isObject, jsonBytes, type Json, type JsonObject } from '../../../domain/base/json.js';
import { limits } from '../../../domain/base/limits.js';
import { clip } from '../../../domain/base/text.js';
import type { Call, Effect } from '../executor.js';
import { Unsent } from '../http/request.js';
import { troubleOf } from './connections.js';
import { NO_ANSWER } from './transport.js';

// What an MCP server's answer proves. The official SDKs turn whatever is thrown in or after a tool into `isError`, or
// into the code for bad arguments, so only the words tell a refusal from a tool that broke down with its work done.

/** Like a 5xx: a fault within the server, or what the 1.x SDK passes on for a closed connection or a time-out. */
const DOUBTFUL_CODES = [INTERNAL_ERROR, -32000, -32001];
/** Servers answer so to a POST that they have carried out. */
const SEE_OTHER = [302, 303];

/** How much of an error is read and kept. */
const ERROR_CHARS = 4000;

/** Said before the tool begins. What follows quotes the arguments, which may hold any word. */
const UNBEGUN = /^(MCP error -32602: )*(Input validation error|Invalid arguments for tool|Invalid tools\/call request)/;

const DOUBTS: [words: RegExp, meaning: string][] = [
  [
    /Output validation error|Invalid (tools\/call|task creation) result|Structured content does not match|has an output schema but/i,
    'the tool ran, and its result was malformed',
  ],
  [
    // Any time-out but the name of an argument that is refused.
    /timed[ _-]?out|deadline[ _]exceeded|MCP error -32001|(?<!invalid |["'`])time-?out(?!_|ms| (must|should|cannot|is|parameter|argument|option|value)\b)/i,
    'the tool timed out, and may have done its work',
  ],
  [
    /connection (was )?(closed|reset|lost|aborted|terminated)|socket hang up|other side closed|server disconnected|broken pipe|ECONNRESET|\bEPIPE|fetch failed|operation was aborted|MCP error -32(000|603)/i,
    'the tool broke off, and may have done its work',
  ],
];

function doubtIn(words: string): string | undefined {
  const start = words.slice(0, ERROR_CHARS).trim();
  return UNBEGUN.test(start) ? undefined : DOUBTS.find(([pattern]) => pattern.test(start))?.[1];
}

export function effectOfAnswer({ isError, content }: CallToolResult): Effect {
  if (!isError) return { state: 'succeeded' };
  const doubt = doubtIn(content.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n'));
  return doubt ? { state: 'unknown', reason: doubt } : { state: 'failed', reason: 'the tool answered with an error' };
}

/** A server's error in the form of a tool's, so that one of a resource's `outcomes` can read both. */
function refusalIn(
  error: unknown,
  redact: Call['redact'],
): { words: string; sure: boolean; more: JsonObject } | undefined {
  const cut = (text: string): string => clip(redact(text), ERROR_CHARS);
  if (error instanceof ProtocolError && error.message !== NO_ANSWER) {
    const { code, data } = error;
    const words = cut(error.message);
    const kept = data !== undefined && jsonBytes(data) <= limits.responseBytes / 2 && { data: data as Json };
    return { words, sure: !DOUBTFUL_CODES.includes(code), more: { error: { code, message: words, ...kept } } };
  }
  if (error instanceof InsufficientScopeError) return { words: cut(error.message), sure: true, more: { status: 403 } };
  if (!(error instanceof SdkHttpError)) return undefined;
  const { status, data } = error;
  const words = cut(typeof data.text === 'string' ? data.text : '');
  return { words, sure: status < 500 && !SEE_OTHER.includes(status), more: { status } };
}

export function effectOfError(error: unknown, redact: Call['redact']): Effect {
  const trouble = troubleOf(error);
  if (error instanceof Unsent) return { state: 'not_run', reason: `no connection was made: ${trouble}` };
  const unsupported = error instanceof SdkError && error.code === SdkErrorCode.UnsupportedResultType;
  if (unsupported && isObject(error.data) && error.data.resultType === 'input_required') {
    return { state: 'failed', reason: 'the server asked for more input, and a call is never made a second time' };
  }
  const lost = `the call was sent, and no result came: ${trouble}`;
  const refusal = refusalIn(error, redact);
  if (!refusal) return { state: 'unknown', reason: lost };
  const { words, sure, more } = refusal;
  const result = { content: [{ type: 'text', text: words }], isError: true, ...more };
  const doubt = error instanceof ProtocolError && doubtIn(words);
  if (doubt) return { state: 'unknown', reason: `${doubt}: ${trouble}`, result };
  return sure
    ? { state: 'failed', reason: `the server refused the call: ${trouble}`, result }
    : { state: 'unknown', reason: lost, result };
}
