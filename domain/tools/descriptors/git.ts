import { z } from 'zod';
import { resourceType } from '../descriptor.js';
import { Path, Settings, shared } from './schemas.js';

export const git = resourceType({
  type: 'git',
  settings: z.strictObject({
    type: z.literal('git'),
    path: Path.describe('The working repository.'),
    remote: Path.default('origin').describe('A remote of that repository, or a URL.'),
    env: Settings.describe('The environment of the git processes, for credentials.'),
    ...shared('2m'),
  }),
  target: 'RESOURCE:BRANCH, or another ref of the remote.',
  variables: ['git'],
  folder: ({ path }) => path,
  secrets: ({ remote }) => [/\/\/[^/:@]*:([^/@]+)@/.exec(remote)?.[1] ?? ''],
});

export const ObjectId = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/, 'must be a full git object id');
