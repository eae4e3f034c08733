import { Environment, EvaluationError, type ASTNode, type ParseResult } from '@marcbachmann/cel-js';
import { CountersignError, messageOf } from '../base/fault.js';
import { isObject, type Json } from '../base/json.js';
import type { Holes } from '../base/template.js';
import { Matcher } from './matches.js';
import { executorVariables } from '../tools/resources.js';

/** What a rule's `when` can read, with each variable's CEL type. */
export const conditionVariables = {
  tool: 'string',
  target: 'string',
  resource: 'string',
  path: 'string',
  args: 'map',
  read: 'bool',
  actor: 'string',
  role: 'string',
  requirement: 'string',
  task: 'string',
  ...Object.fromEntries(executorVariables.map((name) => [name, 'map'])),
  facts: 'map',
} as const;

const OPTIONS = { homogeneousAggregateLiterals: false, enableOptionalTypes: true };

/** The library's `matches` backtracks and cannot be replaced, so each call of it is renamed to this function. */
const LINEAR_MATCHES = 'matches_re2';
let matcher = new Matcher();

function environmentOf(variables: Record<string, string>): Environment {
  const made = new Environment(OPTIONS);
  for (const [name, type] of Object.entries(variables)) made.registerVariable(name, type);
  return made.registerFunction(`string.${LINEAR_MATCHES}(string): bool`, (text: string, pattern: string) => {
    try {
      return matcher.matches(text, pattern);
    } catch (error) {
      throw new EvaluationError(messageOf(error));
    }
  });
}

/** A resource's condition judges an answer, so it can also read `result`. */
const variablesOf = {
  step: { steps: 'map' },
  rule: conditionVariables,
  resource: { ...conditionVariables, result: 'dyn' },
};
type Owner = keyof typeof variablesOf;

interface Dialect {
  environment: Environment;
  programs: Map<string, ParseResult>;
}
const dialects: Partial<Record<Owner, Dialect>> = {};

/** Each is made when it is first needed: that is slow, and most commands need none. */
const dialectOf = (owner: Owner): Dialect =>
  (dialects[owner] ??= { environment: environmentOf(variablesOf[owner]), programs: new Map() });

function nodesIn(part: unknown): ASTNode[] {
  if (Array.isArray(part)) return part.flatMap(nodesIn);
  return isObject(part) && 'op' in part ? [part as unknown as ASTNode, ...nodesIn(part.args)] : [];
}

/** The receiver and the pattern of each call of `matches` in a syntax tree. */
function matchesIn(tree: ASTNode): { text: ASTNode; pattern: ASTNode }[] {
  return nodesIn(tree).flatMap((node) => {
    if (node.op !== 'rcall') return [];
    const [name, text, [pattern]] = node.args;
    return name === 'matches' && pattern ? { text, pattern } : [];
  });
}

function withLinearMatches(condition: string): string {
  const calls = matchesIn(dialectOf('rule').environment.parse(condition).ast).sort((a, b) => b.text.end - a.text.end);
  // Beside the name, only punctuation and comments can stand between a receiver and an argument.
  return calls.reduce((source, { text, pattern }) => {
    const between = source.slice(text.end, pattern.start).replace(/\/\/.*/g, '');
    return source.slice(0, text.end) + between.replace('matches', LINEAR_MATCHES) + source.slice(pattern.start);
  }, condition);
}

/** How `matches` reads a pattern. */
type Patterns = 're2' | 'javascript';

function compile(condition: string, owner: Owner = 'rule', patterns: Patterns = 'javascript'): ParseResult {
  const { environment, programs } = dialectOf(owner);
  const key = `${patterns} ${condition}`;
  const program = programs.get(key) ?? environment.parse(patterns === 're2' ? withLinearMatches(condition) : condition);
  programs.set(key, program);
  return program;
}

export function summaryOf(error: unknown): string {
  return (messageOf(error).split('\n', 1)[0] ?? '').replaceAll(LINEAR_MATCHES, 'matches');
}

/** The patterns that a condition spells out for `matches`. */
export function patternsIn(condition: string): string[] {
  return matchesIn(dialectOf('rule').environment.parse(condition).ast).flatMap(({ pattern: { op, args } }) =>
    op === 'value' && typeof args === 'string' ? args : [],
  );
}

export function conditionSyntaxError(condition: string): string | undefined {
  try {
    compile(condition);
    return undefined;
  } catch (error) {
    return summaryOf(error);
  }
}

/** Why a condition could never give true or false, if the type checker can tell. */
export function conditionTypeError(condition: string, owner: Owner = 'rule'): string | undefined {
  const { valid, type, error } = dialectOf(owner).environment.check(condition);
  if (!valid) return summaryOf(error);
  return type === 'bool' || type === 'dyn' ? undefined : `it gives a ${type}, not true or false`;
}

/** CEL tells a map by its `constructor`, which a user's key of that name would hide. */
function asCel(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asCel);
  return isObject(value) ? new Map(Object.entries(value).map(([key, item]) => [key, asCel(item)])) : value;
}

function contextOf(variables: Record<string, unknown>): Record<string, unknown> {
  return Object.fromEntries(Object.entries(variables).map(([name, value]) => [name, asCel(value)]));
}

export type Evaluator = (condition: string) => boolean | { error: string };

/** Runs any number of expressions over the same variables, which are copied once, when they are first needed. */
function runnerOver(variables: Record<string, unknown>, patterns: Patterns): (expression: string) => unknown {
  let context: Record<string, unknown> | undefined;
  return (expression) => {
    context ??= contextOf(variables);
    matcher = new Matcher();
    return compile(
      expression,
      'steps' in variables ? 'step' : 'result' in variables ? 'resource' : 'rule',
      patterns,
    )(context) as unknown;
  };
}

export function evaluatorOver(variables: Record<string, unknown>, patterns: Patterns = 're2'): Evaluator {
  const run = runnerOver(variables, patterns);
  return (condition) => {
    try {
      const value = run(condition);
      return typeof value === 'boolean' ? value : { error: 'it did not give true or false' };
    } catch (error) {
      return { error: summaryOf(error) };
    }
  };
}

/** An integer that JSON would round becomes its digits, as it does in a receiver's answer. */
function asJson(value: unknown): Json {
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
  if (typeof value === 'number' && Number.isFinite(value)) return value;
  if (Array.isArray(value)) return value.map(asJson);
  const isLiteral = isObject(value) && Object.getPrototypeOf(value) === Object.prototype;
  const entries = value instanceof Map ? [...(value as Map<unknown, unknown>)] : isLiteral && Object.entries(value);
  if (!entries) throw new Error('its value is not JSON; convert it with string()');
  return Object.fromEntries(entries.map(([key, item]) => [String(key), asJson(item)]));
}

/** Gives the values of expressions as JSON. Throws `invalid_input` for one that cannot be evaluated. */
export function valuesOver(variables: Record<string, unknown>): Holes {
  const run = runnerOver(variables, 're2');
  return (expression) => {
    try {
      return asJson(run(expression));
    } catch (error) {
      const message = `${expression} could not be evaluated: ${summaryOf(error)}`;
      throw new CountersignError('invalid_input', message, 'Supply what it reads.');
    }
  };
}

/** Why an expression could never give a value, if the type checker can tell. */
export function expressionError(expression: string, owner: Owner = 'rule'): string | undefined {
  const { valid, error } = dialectOf(owner).environment.check(expression);
  return valid ? undefined : summaryOf(error);
}

export function evaluate(condition: string, variables: Record<string, unknown>): ReturnType<Evaluator> {
  return evaluatorOver(variables)(condition);
}

/** A condition over other variables than a rule's. */
export interface Program {
  /** The variables and the methods that it names. */
  names: string[];
  methods: string[];
  run(variables: Record<string, unknown>): unknown;
}

export function compileOver(condition: string, types: Record<string, string>): Program | { problem: string } {
  const own = environmentOf(types);
  const { valid, type, error } = own.check(condition);
  if (!valid) return { problem: summaryOf(error) };
  if (type !== 'bool' && type !== 'dyn') return { problem: `it gives a ${type}, not true or false` };
  const [nodes, program] = [nodesIn(own.parse(condition).ast), own.parse(withLinearMatches(condition))];
  return {
    names: nodes.flatMap((node) => (node.op === 'id' ? node.args : [])),
    methods: nodes.flatMap((node) => (node.op === 'rcall' ? node.args[0] : [])),
    run(variables) {
      matcher = new Matcher();
      return program(contextOf(variables)) as unknown;
    },
  };
}
