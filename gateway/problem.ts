import { STATUS_CODES } from 'node:http';
import { HTTPException } from 'hono/http-exception';
import { z } from 'zod';
import { CountersignError, faultCodes, faultOf, type Fault, type FaultCode } from '../domain/base/fault.js';

export const ProblemBody = z.object({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  detail: z.string().describe('What is wrong, in one line.'),
  code: z.enum(faultCodes).describe('Why the call was refused, for a program to read.'),
  help: z.string().describe('What to do about it.'),
});

const statusOfFault: Record<FaultCode, number> = {
  invalid_input: 400,
  forbidden: 403,
  not_found: 404,
  digest_mismatch: 409,
  key_conflict: 409,
  wrong_state: 409,
  wrong_try: 409,
  too_large: 413,
  internal: 500,
  unavailable: 503,
};

/** A refusal with an HTTP status, or headers, that its code alone would not give it. */
export class Problem extends CountersignError {
  constructor(
    readonly status: number,
    { code, message, help }: Fault,
    readonly headers: Record<string, string> = {},
  ) {
    super(code, message, help);
  }
}

function problemOf(error: unknown): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof HTTPException && error.status < 500) {
    const code = error.status === 401 || error.status === 403 ? 'forbidden' : 'invalid_input';
    const message = error.message || 'the request was refused';
    return new Problem(error.status, { code, message, help: 'Correct it and try again.' });
  }
  const fault = faultOf(error);
  return new Problem(statusOfFault[fault.code], fault);
}

/** Anything thrown, as an RFC 9457 response. With no `type`, the RFC wants the status's own phrase as the title. */
export function problemResponse(error: unknown): Response {
  const { status, code, message, help, headers } = problemOf(error);
  if (code === 'internal') console.error(error instanceof Error ? (error.cause ?? error) : error);
  const body = { type: 'about:blank', title: STATUS_CODES[status], status, detail: message, code, help };
  return new Response(JSON.stringify(body), {
    status,
    headers: { 'content-type': 'application/problem+json', ...headers },
  });
}
