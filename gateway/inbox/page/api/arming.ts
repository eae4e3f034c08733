// A button that has just appeared under a finger must not take the second half of a double tap.
import { useEffect, useLayoutEffect, useReducer, useState } from 'preact/hooks';

/** Longer than the gap within any double tap or double click. */
const ARMING_MS = 650;

const buttons = new Set<() => void>();

/** Holds back every button for a moment: a tap can move others into its place. */
export function disarmAll(): void {
  for (const disarm of buttons) disarm();
}

/** False for a moment after a button appears, after `about` changes, and after any button's work. */
export function useArmed(about?: string): boolean {
  const [round, nextRound] = useReducer<number, void>((count) => count + 1, 0);
  const [armedFor, arm] = useState<string>();
  const occasion = `${round} ${about}`;
  useLayoutEffect(() => {
    buttons.add(nextRound);
    return () => void buttons.delete(nextRound);
  }, []);
  useEffect(() => {
    const timer = setTimeout(() => arm(occasion), ARMING_MS);
    return () => clearTimeout(timer);
  }, [occasion]);
  return armedFor === occasion;
}
