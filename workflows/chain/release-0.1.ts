import { patched } from '@temporalio/workflow';
import { hashOf } from '../../domain/base/hash.js';
import type { Trace } from '../../domain/chain/claims.js';
import { watchForReset } from '../sdk/reset-detection.js';

/**
 * Under release 0.1.0 a dispatch reported its outcomes along with a password, and a run that had not been reset believed
 * them. Only the replay of such a history does so now.
 */
export function reportReader(): (result: unknown, passwordHash: string | undefined) => Trace[][] {
  const wasReset = watchForReset();
  return (result, passwordHash) => {
    const { report } = Object(result) as { report?: { password: unknown; traces: Trace[][] } };
    const isProved = !wasReset() && typeof report?.password === 'string' && hashOf(report.password) === passwordHash;
    return isProved && !patched('outcomes-from-store') ? report.traces : [];
  };
}
