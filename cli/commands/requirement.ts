import type { Command } from 'commander';
import { z } from 'zod';
import { PlannedTask } from '../../client/verbs/inputs.js';
import { CountersignError } from '../../domain/base/fault.js';
import { Id, Text } from '../../domain/base/names.js';
import { clip } from '../../domain/base/text.js';
import { ask, readInput, wholeNumber } from '../invocation.js';
import { table } from '../text/output.js';
import { requirementText } from '../text/task.js';

const GOAL_CHARS = 70;

/** A plan file: a requirement and all its tasks. */
const Plan = z.strictObject({ id: Id.optional(), goal: Text.optional(), tasks: z.array(PlannedTask) });

async function readPlan(path: string | undefined): Promise<Partial<z.infer<typeof Plan>>> {
  return path === undefined ? {} : (await import('../../home/yaml.js')).parseYaml(readInput(path), path, Plan);
}

export function register(program: Command): void {
  const requirement = program.command('requirement').description('open, close and show pieces of work');
  requirement
    .command('open [id]')
    .description('open a requirement, by itself or with a whole plan')
    .option('--goal <text>', 'what it is for')
    .option('--plan <file>', 'a YAML file with its id, goal and tasks; all of it is made, or nothing')
    .action(async (given: string | undefined, options: { goal?: string; plan?: string }, command: Command) => {
      const plan = await readPlan(options.plan);
      const [id, goal] = [given ?? plan.id, options.goal ?? plan.goal];
      if (id === undefined || goal === undefined) {
        const message = `the requirement has no ${id === undefined ? 'id' : 'goal'}`;
        throw new CountersignError('invalid_input', message, 'Use: countersign requirement open ID --goal TEXT');
      }
      await ask(command, (client) => client.openRequirement({ id, goal, tasks: plan.tasks }), requirementText);
    });
  requirement
    .command('list')
    .description('list requirements, newest first')
    .option('--limit <n>', 'at most this many', wholeNumber)
    .action(async ({ limit }: { limit?: number }, command: Command) => {
      await ask(
        command,
        (client) => client.listRequirements({ limit }),
        (all) =>
          all.length === 0
            ? 'No requirements yet. Open one with: countersign requirement open ID --goal TEXT'
            : table(
                ['ID', 'STATE', 'NEEDS', 'GOAL'],
                all.map(({ id, state, needs, goal }) => [id, state, needs.join(','), clip(goal, GOAL_CHARS)]),
              ),
      );
    });
}
