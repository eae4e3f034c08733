import { z } from 'zod';
import { tool } from '../descriptor.js';
import { git, reverting } from './git.js';
import { Word } from './schemas.js';

export const gitPush = tool({
  resource: git,
  summary: 'Push one commit of the working repository to a ref of its remote.',
  args: z.strictObject({
    // HEAD stays in the request's hash, but a schema that offered it would have agents send it.
    commit: Word.min(1)
      .optional()
      .transform((revision) => revision ?? 'HEAD')
      .describe("Any revision. Leave it out to push the local branch or tag of the target's name, or else HEAD."),
    force: z.boolean().default(false).describe('Allow a push that is not a fast-forward.'),
  }),
  ordered: true,
  reversal: reverting('git.push'),
});
