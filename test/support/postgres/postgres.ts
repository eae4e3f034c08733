import { describe } from '@jest/globals';
import { whyNoPostgres } from '../../../examples/postgres.js';

export { PASSWORD, startPostgres } from '../../../examples/postgres.js';

if (whyNoPostgres) {
  if (process.env.CI) throw new Error(`${whyNoPostgres}. In CI its tests are never skipped.`);
  process.stderr.write(`SKIPPED: the tests of the PostgreSQL store. ${whyNoPostgres}.\n`);
}

/** `describe`, skipped on a machine that has no PostgreSQL and can get none. */
export const describeWithPostgres = whyNoPostgres ? describe.skip : describe;
