import { z } from 'zod';
import { CountersignError } from '../../domain/base/fault.js';
import { parseRef } from '../../domain/base/refs.js';
import type { TaskSpec } from '../../domain/chain/commands.js';
import { PlannedTask, timeOf } from './inputs.js';

type Partly = Partial<z.output<typeof PlannedTask>>;

/** Terms as a command carries them: siblings by their bare id, and the deadline as an instant. */
export function termsOf<T extends Partly>(requirement: string, given: T): T {
  const bare = (task: string): string => {
    if (!task.includes('/')) return task;
    if (parseRef(task).requirement === requirement) return parseRef(task).task;
    throw new CountersignError(
      'invalid_input',
      `${task} is not a task of ${requirement}`,
      'Tasks depend on each other within one requirement.',
    );
  };
  const { after, preferAfter, parent, deadline } = given;
  return {
    ...given,
    after: after?.map(bare),
    preferAfter: preferAfter?.map(bare),
    parent: parent && bare(parent),
    deadline: deadline && timeOf(deadline),
  };
}

export function specOf(requirement: string, given: z.output<typeof PlannedTask>): TaskSpec {
  const { criteria = [], after = [], preferAfter = [], ...terms } = termsOf(requirement, given);
  return { ...terms, criteria, after, preferAfter };
}
