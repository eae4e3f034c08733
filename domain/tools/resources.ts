import { z } from 'zod';
import { Duration } from '../base/duration.js';
import { Id } from '../base/names.js';

/** YAML reads `PORT: 8080` as a number; a header or a variable is always text. */
const Setting = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const Settings = z.record(z.string(), Setting).default({});
const Path = z.string().min(1);
const Url = z.string().refine((url) => url.includes('${') || /^https?:\/\/[^\s/?#@]+(\/[^\s?#]*)?$/i.test(url), {
  error: 'must be an http:// or https:// address with no user, query or fragment',
});
const Status = z.int().min(100).max(599);

const OutcomeRule = z.strictObject({
  when: z.string().min(1).describe('A CEL condition on `result`.'),
  is: z.enum(['succeeded', 'failed', 'not_run', 'unknown']),
});
export type OutcomeRule = z.infer<typeof OutcomeRule>;
const Outcomes = z.array(OutcomeRule).optional().describe('What an answer means. The first that matches wins.');

const Idempotency = z.strictObject({
  header: z
    .string()
    .regex(/^[\w-]+$/, 'is not a valid header name')
    .default('Idempotency-Key'),
  quoted: z.boolean().default(true).describe('Send the key between double quotes.'),
  per: z.enum(['ref', 'try']).default('ref').describe('Whether all tries share one key, or each has its own.'),
});

const shared = (timeout: string) => ({
  timeout: Duration.prefault(timeout).describe('How long one try may take.'),
  taskQueue: Id.optional().describe('The task queue whose workers hold this resource.'),
  settleOnObservation: z.boolean().default(false).describe('Settle an unknown try as ok when its effect is seen.'),
});

const Files = z.strictObject({
  type: z.literal('files'),
  root: Path.describe('The folder that holds the files.'),
  ...shared('10m'),
});

const Git = z.strictObject({
  type: z.literal('git'),
  path: Path.describe('The working repository.'),
  remote: Path.default('origin').describe('A remote of that repository, or a URL.'),
  env: Settings.describe('The environment of the git processes, for credentials.'),
  ...shared('2m'),
});

const Http = z.strictObject({
  type: z.literal('http'),
  url: Url,
  headers: Settings.describe('Sent with every request; an agent cannot replace them.'),
  notRunOn: z.array(Status).default([]).describe('Statuses that prove that the receiver did nothing.'),
  outcomes: Outcomes,
  idempotency: Idempotency.prefault({}).describe('How the receiver is told the idempotency key.'),
  lookup: z
    .strictObject({
      path: Path.describe('Fetched with GET; {key} stands for the idempotency key and {ref} for the ref.'),
      found: z.array(Status).default([200]).describe('Statuses that prove that the effect took place.'),
      when: z.string().min(1).optional().describe('A CEL condition on `result` that must hold as well.'),
    })
    .optional()
    .describe('How to ask the receiver about an unknown try.'),
  ...shared('30s'),
});

const Command = z.strictObject({
  type: z.literal('command'),
  cwd: Path,
  programs: z.array(Path).min(1).describe('The programs that may be run.'),
  env: Settings.describe("The program's whole environment; PATH defaults to the worker's."),
  outcomes: Outcomes,
  lookup: z.array(z.string()).min(1).optional().describe('A command that exits 0 if an unknown try took effect.'),
  ...shared('10m'),
});

const Mcp = z
  .strictObject({
    type: z.literal('mcp'),
    command: Path.optional().describe('The program of a server on standard input and output.'),
    args: z.array(Setting).default([]),
    cwd: Path.optional(),
    env: Settings.describe('The whole environment of the program.'),
    url: Url.optional().describe('The address of a Streamable HTTP server.'),
    headers: Settings,
    reads: z.array(z.string()).default([]).describe('Patterns of the tools that change nothing.'),
    trustAnnotations: z.boolean().default(false).describe("Believe the server's own readOnlyHint."),
    outcomes: Outcomes,
    ...shared('30s'),
  })
  .refine(({ command, url }) => (command === undefined) !== (url === undefined), 'needs either command or url');

const Caller = z.strictObject({
  type: z.literal('caller').describe('Functions and shells that the agent runs itself.'),
  ...shared('10m'),
});

export const Resource = z.discriminatedUnion('type', [Files, Git, Http, Command, Mcp, Caller]);
export type Resource = z.infer<typeof Resource>;
export type ResourceType = Resource['type'];
export type ResourceOf<T extends ResourceType> = Extract<Resource, { type: T }>;

/** Each resource's type by its name: all that is needed to read a target or a pattern. */
export type ResourceTypes = Record<string, ResourceType>;
