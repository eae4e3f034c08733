import { z } from 'zod';
import { tool } from '../descriptor.js';
import { caller } from './caller.js';
import { Word } from './schemas.js';

export const shellRun = tool({
  resource: caller,
  summary: "Run a line in the agent's own shell.",
  args: z.strictObject({
    command: z.string(),
    cwd: Word.min(1),
    call: Word.optional().describe('Tells one run of a line from the next.'),
  }),
  runBy: ['caller'],
  routine: true,
  parts: {
    tool: 'command.run',
    noun: 'a shell line',
    help: {
      rule: 'Name command.run, or the file tools.',
      test: 'Give one command of it: { tool: command.run, target: "SHELL:PROGRAM", args: { argv: [...] } }',
    },
  },
});
