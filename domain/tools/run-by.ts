/** Who performs an effect: a worker, or the agent that asked, which then reports the outcome. */
export type RunBy = 'engine' | 'caller';

export function isRunByCaller(action: { runBy?: RunBy } | undefined): boolean {
  return action?.runBy === 'caller';
}
