import { limits } from '../../domain/base/limits.js';

/** `setTimeout` for a duration that a user chose. */
export function startTimer(ms: number, fire: () => void): NodeJS.Timeout {
  return setTimeout(fire, Math.min(ms, limits.timerMs));
}
