import { validateHeaderName, validateHeaderValue } from 'node:http';
import { CountersignError } from '../../domain/fault.js';
import { checkJson, isObject, type Json, type JsonObject } from '../../domain/json.js';
import { respellUrlPath } from '../../domain/target.js';
import { quote } from '../../domain/text.js';
import type { Call, Effect, Executor, Identity } from './executor.js';
import { exchange, type Answer, type Outgoing } from './http-exchange.js';
import { withoutCredentials } from './settings.js';

type HttpCall = Call<'http'>;

const RESERVED_HEADERS: [RegExp, string][] = [
  [/^(idempotency-key|countersign-.*)$/, 'identifies the action'],
  [/^(content-length|transfer-encoding|connection|keep-alive|upgrade|te|trailer|expect|proxy-.*)$/, 'frames the call'],
  [/^(host|forwarded|x-host|x-forwarded-(host|server|prefix|uri)|x-(original|rewrite)-ur[il])$/, 'changes the address'],
  [/^x-(http-method|(http-)?method-override)$/, 'changes the method'],
];

/** What a caller needs for its next step. Cookies and the like would hand it the resource's credentials. */
const SHOWN_HEADERS = /^(content-type|etag|last-modified|link|location|retry-after|(x-)?(request-id|ratelimit.*))$/;

/** Many servers read `_` in a header's name as `-`. */
const spelt = (header: string): string => header.toLowerCase().replaceAll('_', '-');

const isRead = ({ request }: HttpCall): boolean => request.args.method === 'GET' || request.args.method === 'HEAD';

function baseOf({ name, resource }: HttpCall): URL {
  const base = URL.canParse(resource.url) ? new URL(resource.url) : undefined;
  if (base?.protocol === 'http:' || base?.protocol === 'https:') return base;
  const message = `the url of "${name}" is not an http:// or https:// address`;
  throw new CountersignError('unavailable', message, 'Mend it, or the variable that it names.');
}

function pathUnder(base: URL, path: string): string {
  return path === '/' ? base.pathname : base.pathname.replace(/\/+$/, '') + path;
}

function withQuery(path: string, ...queries: string[]): string {
  const query = queries.filter(Boolean).join('&');
  return query ? `${path}${path.includes('?') ? '&' : '?'}${query}` : path;
}

function checkConfiguredHeaders({ name, resource }: HttpCall): void {
  for (const [header, value] of Object.entries(resource.headers)) {
    try {
      validateHeaderName(header);
      validateHeaderValue(header, value);
    } catch {
      const message = `the header ${quote(header)} of "${name}" cannot be sent`;
      throw new CountersignError('unavailable', message, 'Look for a line break or a stray character in it.');
    }
  }
}

function checkArguments({ name, request: { args }, resource }: HttpCall, base: URL): void {
  const refuse = (what: string, why: string): never => {
    throw new CountersignError('invalid_input', `${what} cannot be set: it ${why}`, 'Leave it out.');
  };
  const configured = Object.keys(resource.headers).map(spelt);
  if (base.username) configured.push('authorization');
  for (const [header, value] of Object.entries(args.headers ?? {})) {
    const what = `the header ${quote(header)}`;
    if (configured.includes(spelt(header))) refuse(what, `is configured for "${name}"`);
    for (const [pattern, why] of RESERVED_HEADERS) if (pattern.test(spelt(header))) refuse(what, why);
    if (header === 'accept-encoding' && value !== 'identity') refuse(what, 'would make the answer unreadable');
  }
  const query = Object.keys(args.query ?? {});
  for (const key of query) if (base.searchParams.has(key)) refuse(`the query ${quote(key)}`, 'is configured');
  const isForm = args.body !== undefined && /^($|.*urlencoded)/i.test(args.headers?.['content-type'] ?? '');
  const fields = isObject(args.json) ? Object.keys(args.json) : isForm ? new URLSearchParams(args.body).keys() : [];
  if ([...query, ...fields].includes('_method')) refuse('the field "_method"', 'changes the method');
}

function fingerprintOf(call: HttpCall): string {
  return call.fingerprint(JSON.stringify([baseOf(call).href, withoutCredentials(call.resource.headers, call.redact)]));
}

function outgoingOf(call: HttpCall, identity: Identity): Outgoing {
  const { method, query = {}, headers, json, body: text } = call.request.args;
  const origin = baseOf(call);
  const body = json === undefined ? text : JSON.stringify(json);
  const pairs = Object.entries(query).flatMap(([key, values]) =>
    [values].flat().map((value) => `${encodeURIComponent(key)}=${encodeURIComponent(value)}`),
  );
  return {
    origin,
    method,
    path: withQuery(pathUnder(origin, call.path), origin.search.slice(1), ...pairs),
    // Of two spellings of one name, Node sends the later.
    headers: {
      'user-agent': 'countersign',
      ...(json !== undefined && { 'content-type': 'application/json' }),
      ...headers,
      ...call.resource.headers,
      ...(body !== undefined && { 'Content-Length': String(Buffer.byteLength(body)) }),
      'Idempotency-Key': `"${identity.idempotencyKey}"`,
      'Countersign-Ref': identity.ref,
      'Countersign-Try': String(identity.try),
      'Countersign-Receipt': identity.receipt,
    },
    body,
    timeoutMs: call.resource.timeout,
  };
}

/** JSON that would not survive parsing, such as a 64-bit id, stays text. */
function parsed(text: string): Json {
  try {
    const value = JSON.parse(text) as Json;
    checkJson(value, 'the answer');
    return value;
  } catch {
    return text;
  }
}

function resultOf({ status, headers, body }: Answer, redact: Call['redact']): JsonObject {
  const type = headers['content-type'] ?? '';
  const shown = Object.entries(headers).filter(([name]) => SHOWN_HEADERS.test(name));
  const head = { status, headers: Object.fromEntries(shown.map(([name, value]) => [name, String(value)])) };
  const { text, truncated } = body.read(redact, /charset="?([\w-]+)/i.exec(type)?.[1]);
  const compressed = (headers['content-encoding'] ?? 'identity') !== 'identity';
  if (compressed || text.includes('\0')) return { ...head, body: null, binary: true };
  if (truncated) return { ...head, body: text, truncated };
  return { ...head, body: type === '' || /[/+]json\b/i.test(type) ? parsed(text) : text };
}

function judge(call: HttpCall, status: number): Effect {
  const answered = `the receiver answered ${status}`;
  if (call.resource.notRunOn.includes(status)) {
    return { state: 'not_run', reason: `${answered}, which "${call.name}" lists under notRunOn` };
  }
  if (status >= 200 && status < 300) return { state: 'succeeded' };
  if (status >= 500 && !isRead(call)) return { state: 'unknown', reason: `${answered}, and may have acted first` };
  const redirects = status >= 300 && status < 400 && status !== 304;
  return { state: 'failed', reason: redirects ? `${answered}, and redirects are not followed` : answered };
}

export const http: Executor<'http'> = {
  quick: () => true,

  // eslint-disable-next-line @typescript-eslint/require-await -- a refusal must reject, not throw
  async prepare(call) {
    const base = baseOf(call);
    checkConfiguredHeaders(call);
    checkArguments(call, base);
    const conditional = call.request.args.headers?.['if-match'] !== undefined;
    // Redacted as the user spelt it: parsing respells a URL, and a respelt secret would go unrecognised.
    const shown = call
      .redact(call.resource.url)
      .replace(/\/\/[^/]*@/, '//')
      .replace(/[?#].*/, '');
    const url = call.path === '/' ? shown : shown.replace(/\/+$/, '') + call.path;
    return {
      targets: [call.request.target],
      resolution: { url, fingerprint: fingerprintOf(call) },
      observed: {},
      commit: { request: 'immutable', ...(conditional && { target: 'conditional' }) },
      read: isRead(call),
      locks: [],
    };
  },

  async send(call, _prepared, identity) {
    const answer = await exchange(outgoingOf(call, identity));
    if (!('lost' in answer)) return { ...judge(call, answer.status), result: resultOf(answer, call.redact) };
    if (!answer.connected) return { state: 'not_run', reason: `no connection was made: ${answer.lost}` };
    return { state: isRead(call) ? 'failed' : 'unknown', reason: `the answer was lost: ${answer.lost}` };
  },

  observes: ({ lookup }) => lookup !== undefined,

  async observe(call, prepared, { idempotencyKey, ref }) {
    const { lookup, headers, timeout } = call.resource;
    if (!lookup) return { found: 'unclear', detail: `"${call.name}" has no lookup` };
    if (fingerprintOf(call) !== prepared.resolution.fingerprint) {
      return { found: 'unclear', detail: `"${call.name}" no longer points where the try was sent` };
    }
    const origin = baseOf(call);
    const filled = lookup.path.replaceAll('{key}', idempotencyKey).replaceAll('{ref}', encodeURIComponent(ref));
    const asked = respellUrlPath(filled.replace(/^\/*/, '/'));
    const path = withQuery(pathUnder(origin, asked), origin.search.slice(1));
    const answer = await exchange({ origin, method: 'GET', path, headers, timeoutMs: timeout });
    if ('lost' in answer) return { found: 'unclear', detail: `GET ${asked} got no answer: ${answer.lost}` };
    const found = lookup.found.includes(answer.status) ? 'present' : answer.status === 404 ? 'absent' : 'unclear';
    return { found, detail: `GET ${asked} answered ${answer.status}` };
  },
};
