import { z } from 'zod';
import { tool } from '../descriptor.js';
import { restoring } from './file-reversal.js';
import { fileTool } from './files.js';

export const fileWrite = tool({
  ...fileTool,
  summary: 'Create a file or replace its content.',
  args: z.strictObject({ content: z.string() }),
  looksPast: () => true,
  reversal: restoring,
});
