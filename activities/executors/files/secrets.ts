import { REDACTED } from '../../../domain/base/redact.js';
import { refuseFile } from './place.js';

// Agents read `[secret]` where a file holds a configured secret, and send that back when they change the file.

type Redact = (text: string) => string;

/** A line as agents see it, and what it stands for: several lines, if a secret spans them. */
export interface Line {
  shown: string;
  real: string;
}

const split = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];
const chomp = (line: string): string => line.replace(/\r?\n$/, '');

export function linesOf(text: string, redact: Redact): Line[] {
  const all = split(redact(text));
  const lines: Line[] = [];
  let real = '';
  for (const part of split(text)) {
    real += part;
    const shown = all[lines.length];
    if (real !== shown && redact(real) !== shown) continue;
    lines.push({ shown, real });
    real = '';
  }
  return real === '' ? lines : [...lines, { shown: redact(real), real }];
}

/** Lines are compared without their ends, which an editor may change throughout. */
const bareLinesOf = (text: string, redact: Redact): Line[] =>
  linesOf(text, redact).map(({ shown, real }) => ({
    shown: chomp(shown),
    real: shown.endsWith('\n') ? chomp(real) : real,
  }));

/** Whether `after` has a new line with the text `[secret]`, and lacks a line of `before` that held a secret. */
export function losesSecret(before: string, after: string, redact: Redact): boolean {
  if (!after.includes(REDACTED)) return false;
  const [old, now] = [bareLinesOf(before, redact), bareLinesOf(after, redact)];
  const spare = new Map<string, number>();
  const count = (line: string, by: number): void => void spare.set(line, (spare.get(line) ?? 0) + by);
  for (const { real } of now) count(real, 1);
  for (const { real } of old) count(real, -1);
  const balance = (line: string): number => spare.get(line) ?? 0;
  return (
    now.some(({ real }) => real.includes(REDACTED) && balance(real) > 0) &&
    old.some(({ shown, real }) => shown !== real && balance(real) < 0)
  );
}

export function checkKeepsSecrets(name: string, before: string, after: string, redact: Redact): void {
  if (!losesSecret(before, after, redact)) return;
  const help = `Leave each line that holds ${REDACTED} as it is and where it is, or ask a person to change it.`;
  refuseFile(name, `holds a secret, which the text ${REDACTED} would replace`, help);
}

/** For each line that occurs once, how many of `twin` come before it. */
function ranksOf(lines: string[], twin: string): Map<string, number | undefined> {
  const ranks = new Map<string, number | undefined>();
  let rank = 0;
  for (const line of lines) {
    if (line === twin) rank += 1;
    else ranks.set(line, ranks.has(line) ? undefined : rank);
  }
  return ranks;
}

/** Lines that read alike are told apart by their order, which holds if none came or went and no line moved past one. */
function inSameOrder(old: string[], now: string[], twin: string): boolean {
  const count = (lines: string[]): number => lines.filter((line) => line === twin).length;
  const ranks = ranksOf(old, twin);
  const stayed = ([line, rank]: [string, number | undefined]): boolean =>
    rank === undefined || line.trim() === '' || (ranks.get(line) ?? rank) === rank;
  return count(old) === count(now) && [...ranksOf(now, twin)].every(stayed);
}

/**
 * Gives each line of `after` that an agent left as it read it in `before` its secret back. A changed line gets none, or
 * an agent could have a secret put wherever it liked; if that would lose the secret, the change is refused.
 */
export function restoreSecrets(name: string, before: string, after: string, redact: Redact): string {
  if (!after.includes(REDACTED)) return after;
  const old = bareLinesOf(before, redact);
  const now = split(after);
  const originals = new Map<string, string[]>();
  for (const { shown, real } of old.filter((line) => line.shown.includes(REDACTED))) {
    if (!originals.get(shown)?.push(real)) originals.set(shown, [real]);
  }
  const sides = [old.map(({ shown }) => shown), now.map(chomp)] as const;
  for (const [shown, reals] of originals) {
    if (new Set(reals).size > 1 && !inSameOrder(...sides, shown)) originals.delete(shown);
  }
  const restored = now.map((line) => {
    const shown = chomp(line);
    const reals = originals.get(shown) ?? [];
    return ((reals.length > 1 ? reals.shift() : reals[0]) ?? shown) + line.slice(shown.length);
  });
  const text = restored.join('');
  checkKeepsSecrets(name, before, text, redact);
  return text;
}
