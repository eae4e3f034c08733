import { expect, test } from '@jest/globals';
import canonicalize from 'canonicalize';
import fc from 'fast-check';
import { canonical } from '../../../domain/base/hash.js';

test('the canonical form is that of RFC 8785', () => {
  const values = fc.oneof(
    fc.jsonValue({ stringUnit: 'binary' }),
    fc.dictionary(fc.nat(20).map(String), fc.option(fc.nat(), { nil: undefined })),
  );
  fc.assert(
    fc.property(values, (value) => expect(canonical(value)).toBe(canonicalize(value))),
    { seed: 8785, numRuns: 1000 },
  );
});
