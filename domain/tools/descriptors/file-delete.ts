import { z } from 'zod';
import { tool } from '../descriptor.js';
import { restoring } from './file-reversal.js';
import { fileTool } from './files.js';

export const fileDelete = tool({
  ...fileTool,
  summary: 'Delete a file.',
  args: z.strictObject({}),
  reversal: restoring,
});
