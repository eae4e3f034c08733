import { z } from 'zod';
import { Count, listOf } from '../../base/names.js';
import { tool } from '../descriptor.js';
import { git, ObjectId, reverting } from './git.js';
import { Word } from './schemas.js';

export const gitPatch = tool({
  resource: git,
  summary: 'Change exact text in one file on a remote branch.',
  args: z.strictObject({
    path: Word.min(1).describe('The file, from the root of the repository.'),
    edits: listOf(
      z.strictObject({
        old: z.string().min(1),
        new: z.string(),
        count: Count.default(1).describe('How many times the old text must occur.'),
      }),
    ).min(1),
    message: Word.min(1).describe('The commit message.'),
    expectedHead: ObjectId.optional(),
    expectedBlob: ObjectId.optional(),
  }),
  ordered: true,
  reversal: reverting('git.patch'),
});
