import { z } from 'zod';
import { matchesGlob } from '../../base/glob.js';
import { resourceType, tool } from '../descriptor.js';
import { Outcomes, Path, Settings, shared, Word } from './schemas.js';

const command = resourceType({
  type: 'command',
  settings: z.strictObject({
    type: z.literal('command'),
    cwd: Path,
    programs: z.array(Path).min(1).describe('The programs that may be run.'),
    env: Settings.describe("The program's whole environment; PATH defaults to the worker's."),
    outcomes: Outcomes,
    lookup: z.array(z.string()).min(1).optional().describe('A command that exits 0 if an unknown try took effect.'),
    ...shared('10m'),
  }),
  target: 'RESOURCE:PROGRAM.',
  reach: 'machine',
  folder: ({ cwd }) => cwd,
  hasTarget: ({ programs }, glob) => programs.some((program) => matchesGlob(glob, program)),
});

export const commandRun = tool({
  resource: command,
  summary: 'Run a listed program, with no shell.',
  args: z.strictObject({ argv: z.array(Word).default([]).describe('What follows the program.') }),
});
