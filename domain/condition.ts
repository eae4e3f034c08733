import { Environment, type ParseResult } from '@marcbachmann/cel-js';
import { messageOf } from './fault.js';
import { isObject } from './json.js';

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
  git: 'map',
} as const;

const environment = new Environment({ homogeneousAggregateLiterals: false, enableOptionalTypes: true });
for (const [name, type] of Object.entries(conditionVariables)) environment.registerVariable(name, type);

/** A resource's condition judges an answer, so it can also read `result`. */
const dialects = {
  rule: { environment: environment.clone(), programs: new Map<string, ParseResult>() },
  resource: {
    environment: environment.clone().registerVariable('result', 'dyn'),
    programs: new Map<string, ParseResult>(),
  },
};
type Owner = keyof typeof dialects;

function compile(condition: string, owner: Owner = 'rule'): ParseResult {
  const { environment, programs } = dialects[owner];
  const program = programs.get(condition) ?? environment.parse(condition);
  programs.set(condition, program);
  return program;
}

function summaryOf(error: unknown): string {
  return messageOf(error).split('\n', 1)[0] ?? '';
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
  const { valid, type, error } = dialects[owner].environment.check(condition);
  if (!valid) return summaryOf(error);
  return type === 'bool' || type === 'dyn' ? undefined : `it gives a ${type}, not true or false`;
}

/** CEL tells a map by its `constructor`, which a user's key of that name would hide. */
function asCel(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asCel);
  return isObject(value) ? new Map(Object.entries(value).map(([key, item]) => [key, asCel(item)])) : value;
}

export function evaluate(condition: string, variables: Record<string, unknown>): boolean | { error: string } {
  try {
    const context = Object.fromEntries(Object.entries(variables).map(([name, value]) => [name, asCel(value)]));
    const value: unknown = compile(condition, 'result' in variables ? 'resource' : 'rule')(context);
    return typeof value === 'boolean' ? value : { error: 'it did not give true or false' };
  } catch (error) {
    return { error: summaryOf(error) };
  }
}
