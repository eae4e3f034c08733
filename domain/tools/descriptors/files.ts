import { z } from 'zod';
import { resourceType } from '../descriptor.js';
import { Path, shared } from './schemas.js';

const files = resourceType({
  type: 'files',
  settings: z.strictObject({
    type: z.literal('files'),
    root: Path.describe('The folder that holds the files.'),
    ...shared('10m'),
  }),
  target: "RESOURCE:PATH, from the resource's root.",
  resolves: true,
  folder: ({ root }) => root,
});

/** What all file tools have in common. A coding agent edits files itself, and asks first. */
export const fileTool = { resource: files, runBy: ['engine', 'caller'], ordered: true, routine: true } as const;

export const TransferArgs = z.strictObject({
  from: z.string().describe('The source, as RESOURCE:PATH.'),
  overwrite: z.boolean().default(false).describe('Replace the destination if it exists.'),
});
