/** The SDK has no public sign of a reset. Without this one, test/histories/0.1.0/report-after-reset does not replay. */
const seed = (): string => String(globalThis.__TEMPORAL_ACTIVATOR__?.randomnessSeed);

/**
 * Gives a check of whether the run has been reset to a point after this call, and so shares its past with a history that
 * went further. Temporal changes a run's random seed at that point, and does so again on replay.
 */
export function watchForReset(): () => boolean {
  const first = seed();
  return () => seed() !== first;
}
