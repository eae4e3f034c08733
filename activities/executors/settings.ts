import type { Call } from './executor.js';

const CREDENTIAL = /auth|cookie|credential|key|pass|secret|session|signature|token/i;

/**
 * Configured headers or variables as far as an approval depends on them: another account or stage is another
 * request, while a rotated credential is not.
 */
export function withoutCredentials(settings: Record<string, string>, redact: Call['redact']): [string, string][] {
  return Object.entries(settings)
    .map(([name, value]): [string, string] => [name, CREDENTIAL.test(name) ? '' : redact(value)])
    .sort(([a], [b]) => (a < b ? -1 : 1));
}
