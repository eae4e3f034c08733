import { z } from 'zod';
import { resourceType } from '../descriptor.js';
import { shared } from './schemas.js';

export const caller = resourceType({
  type: 'caller',
  settings: z.strictObject({
    type: z.literal('caller').describe('Functions and shells that the agent runs itself.'),
    ...shared('10m'),
  }),
  target: 'RESOURCE:NAME.',
});
