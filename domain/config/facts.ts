import { z } from 'zod';
import { isObject, type Json } from '../base/json.js';
import { hasOpenHole, holesIn } from '../base/template.js';
import { quote } from '../base/text.js';
import { FactName } from '../facts/fact.js';
import { conditionSyntaxError } from '../policy/condition.js';
import { Fact } from '../policy/policy.js';

/** With no quotes, YAML reads `{{ x }}` as a map whose key is a map. */
function hasBareHole(value: Json): boolean {
  if (isObject(value) && Object.keys(value).some((key) => /^\{.*\}$/s.test(key))) return true;
  return typeof value === 'object' && value !== null && Object.values(value).some(hasBareHole);
}

function templateProblem(template: Json): string | undefined {
  if (hasBareHole(template)) return "has a hole with no quotes around it: write '{{ … }}'";
  if (hasOpenHole(template)) return 'has a {{ with no }}';
  const [problem] = holesIn(template).flatMap((hole) => {
    const error = conditionSyntaxError(hole);
    return error ? `the hole ${quote(hole)} is not valid CEL: ${error}` : [];
  });
  return problem;
}

const CheckedFact = Fact.superRefine(({ when, read, args = {} }, context) => {
  const condition = when && conditionSyntaxError(when);
  const problems = {
    when: condition && `is not valid CEL: ${condition}`,
    read: templateProblem(read),
    args: templateProblem(args),
  };
  for (const [key, message] of Object.entries(problems))
    if (message) context.addIssue({ code: 'custom', path: [key], message });
});

/** The `facts` of the configuration. */
export const Facts = z.record(FactName, CheckedFact);
