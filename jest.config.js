export default {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2023' } }] },
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  testSequencer: './test/support/sequencer.js',
  // End-to-end tests spend much of their time waiting for time-outs, so three run at once even on two cores.
  maxWorkers: 3,
  testTimeout: 120_000,
};
