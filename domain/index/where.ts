import { codeOf, CountersignError } from '../base/fault.js';
import { plural } from '../base/text.js';
import { compileOver, summaryOf, type Program } from '../policy/condition.js';
import { fieldOf, fields, fieldTypes, type Field } from './columns.js';
import type { Row } from './row.js';

/** With any of these a short condition can double a value again and again, and a token's holder may write one. */
const GROWING = ['bind', 'map', 'join'];
const NAMED = 3;
const ABSENT: unknown[] = ['no_such_key', 'index_out_of_bounds'];
const MET_NULL = /(overload|Expression of type).*\bnull\b/;

function refuse(problem: string): never {
  const help = `Write CEL, such as: args.json.amount > 100 && state == 'succeeded'. It reads ${fields.join(', ')}.`;
  throw new CountersignError('invalid_input', `the condition cannot be used: ${problem}`, help);
}

/** A list's condition. It remembers the rows that it could say nothing of. */
export class Where {
  /** The fields that it reads. */
  readonly fields: Field[];
  private readonly program: Program;
  private judged = 0;
  private readonly lacking = new Set<string>();
  private failures?: { count: number; ref: string; problem: string };

  constructor(condition: string) {
    const program = compileOver(condition, fieldTypes);
    if ('problem' in program) refuse(program.problem);
    const growing = GROWING.find((name) => program.methods.includes(name));
    if (growing) refuse(`a list does not offer ${growing}()`);
    this.program = program;
    this.fields = fields.filter((field) => program.names.includes(field));
  }

  /** As with SQL's NULL, a row that lacks what is asked about does not match. */
  matches(row: Row): boolean {
    try {
      const verdict = this.program.run(Object.fromEntries(this.fields.map((field) => [field, fieldOf(row, field)])));
      if (typeof verdict !== 'boolean') throw new Error('it did not give true or false');
      this.judged += 1;
      return verdict;
    } catch (error) {
      const problem = summaryOf(error);
      const isAbsent = ABSENT.includes(codeOf(error)) || MET_NULL.test(problem);
      if (!isAbsent) (this.failures ??= { count: 0, ref: row.ref, problem }).count += 1;
      else if (this.lacking.size < NAMED) this.lacking.add(problem);
      return false;
    }
  }

  /** Why the rows that matched may not be all that were meant. */
  get doubt(): string | undefined {
    if (this.failures) {
      const { count, ref, problem } = this.failures;
      const hint = problem.includes('dyn<string>') ? ' double() reads a number that was sent as text.' : '';
      return `This list leaves out ${plural(count, 'action')} that the condition could not judge, such as ${ref}: ${problem}.${hint}`;
    }
    const lacking = [...this.lacking].join('; ');
    return this.judged === 0 && lacking ? `No action has what the condition reads (${lacking}).` : undefined;
  }
}
