// eslint-disable-next-line @typescript-eslint/no-restricted-imports -- Only this can interrupt a regular expression.
import { createContext, runInContext, type Context } from 'node:vm';
import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';
import { codeOf, messageOf } from '../base/fault.js';
import { limits } from '../base/limits.js';
import { quote } from '../base/text.js';

// CEL's `matches`. RE2 takes time in proportion to the text; JavaScript's own engine can backtrack for hours.

const COMPILED_PATTERNS = 1000;

/** A pattern for the first engine that takes it, with the reason if that is not RE2. */
type Compiled = { linear: RE2JS } | { backtracking?: RegExp; refusal: string };

function compile(pattern: string): Compiled {
  try {
    return { linear: RE2JS.compile(pattern) };
  } catch (error) {
    const refusal = messageOf(error).replace('error parsing regexp: ', '');
    try {
      return { backtracking: new RegExp(pattern), refusal };
    } catch {
      return { refusal };
    }
  }
}

const compiled = new LRUCache<string, Compiled>({ max: COMPILED_PATTERNS, memoMethod: compile });
let sandbox: Context | undefined;

/** Why RE2 does not take a pattern, if it does not, and whether JavaScript does. */
export function patternProblem(pattern: string): { refusal: string; backtracks: boolean } | undefined {
  const found = compiled.memo(pattern);
  return 'linear' in found ? undefined : { refusal: found.refusal, backtracks: found.backtracking !== undefined };
}

/** Serves one evaluation of one condition, so that a loop in it cannot multiply the time allowed for backtracking. */
export class Matcher {
  private leftMs: number = limits.backtrackingMs;

  matches(text: string, pattern: string): boolean {
    const found = compiled.memo(pattern);
    if ('linear' in found) return found.linear.test(text);
    if (!found.backtracking) throw new Error(`${quote(pattern)} is not a regular expression: ${found.refusal}`);
    const verdict = this.leftMs > 0 ? this.backtrack(found.backtracking, text) : undefined;
    if (verdict !== undefined) return verdict;
    throw new Error(`${quote(pattern)} is not RE2, and took more than ${limits.backtrackingMs} ms`);
  }

  private backtrack(expression: RegExp, text: string): boolean | undefined {
    sandbox ??= createContext();
    sandbox.test = (): boolean => {
      const began = performance.now();
      const verdict = expression.test(text);
      this.leftMs -= performance.now() - began;
      return verdict;
    };
    try {
      return runInContext('test()', sandbox, { timeout: Math.ceil(this.leftMs) }) === true;
    } catch (error) {
      if (codeOf(error) !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      this.leftMs = 0;
      return undefined;
    }
  }
}
