import { tool } from '../descriptor.js';
import { movingBack } from './file-reversal.js';
import { fileTool, TransferArgs } from './files.js';

export const fileMove = tool({
  ...fileTool,
  summary: 'Move a file to the target.',
  args: TransferArgs,
  source: 'from',
  reversal: movingBack,
});
