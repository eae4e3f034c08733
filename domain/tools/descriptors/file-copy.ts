import { tool } from '../descriptor.js';
import { movingBack } from './file-reversal.js';
import { fileTool, TransferArgs } from './files.js';

export const fileCopy = tool({
  ...fileTool,
  summary: 'Copy a file to the target.',
  args: TransferArgs,
  source: 'from',
  reversal: movingBack,
});
