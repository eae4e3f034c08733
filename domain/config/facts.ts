import { z } from 'zod';
import { templateProblem } from '../base/template.js';
import { quote } from '../base/text.js';
import { FactName } from '../facts/fact.js';
import { conditionSyntaxError } from '../policy/condition.js';
import { Fact } from '../policy/policy.js';

function holeProblem(hole: string): string | undefined {
  const error = conditionSyntaxError(hole);
  return error && `the hole ${quote(hole)} is not valid CEL: ${error}`;
}

const CheckedFact = Fact.superRefine(({ when, read, args = {} }, context) => {
  const condition = when && conditionSyntaxError(when);
  const problems = {
    when: condition && `is not valid CEL: ${condition}`,
    read: templateProblem(read, holeProblem),
    args: templateProblem(args, holeProblem),
  };
  for (const [key, message] of Object.entries(problems))
    if (message) context.addIssue({ code: 'custom', path: [key], message });
});

/** The `facts` of the configuration. */
export const Facts = z.record(FactName, CheckedFact);
