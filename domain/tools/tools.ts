import { z } from 'zod';
import { hasPlainNames } from './form.js';
import { Count, JsonMap, JsonValue, listOf } from '../base/names.js';
import type { ResourceType } from './resources.js';

const Scalar = z.union([z.string(), z.number(), z.boolean()], { error: 'expected text, a number or a boolean' });
const Word = z.string().refine((text) => !text.includes('\0'), 'must not hold a NUL character');
const ObjectId = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/, 'must be a full git object id');
const METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS'] as const;

const Headers = z
  .record(
    z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'is not a valid header name'),
    z.string().regex(/^[\t\x20-\x7e]*$/, 'must be one line of ASCII text'),
  )
  .refine((headers) => {
    const names = Object.keys(headers);
    return new Set(names.map((name) => name.toLowerCase())).size === names.length;
  }, 'names a header twice')
  .transform((headers) =>
    Object.fromEntries(Object.entries(headers).map(([name, text]) => [name.toLowerCase(), text])),
  );

const bodiesIn = ({ json, form, body }: { json?: unknown; form?: unknown; body?: unknown }): number =>
  [json, form, body].filter((given) => given !== undefined).length;

const HttpArgs = z
  .strictObject({
    method: z.preprocess((method) => (typeof method === 'string' ? method.toUpperCase() : method), z.enum(METHODS)),
    query: z.record(z.string(), z.union([Scalar, z.array(Scalar)])).optional(),
    headers: Headers.optional(),
    json: JsonValue.optional().describe('A body, sent as JSON.'),
    form: JsonMap.refine(hasPlainNames, 'a name must not be empty or hold brackets: write a[b] as { "a": { "b": … } }')
      .optional()
      .describe('A body, sent URL-encoded. Nested objects and lists are spelt with brackets.'),
    body: z.string().optional().describe('A body, sent as it is.'),
  })
  .refine((args) => bodiesIn(args) <= 1, 'give only one of json, form and body')
  .refine((args) => !['GET', 'HEAD'].includes(args.method) || bodiesIn(args) === 0, 'GET and HEAD take no body');

const TransferArgs = z.strictObject({
  from: z.string().describe('The source, as RESOURCE:PATH.'),
  overwrite: z.boolean().default(false).describe('Replace the destination if it exists.'),
});

const PatchArgs = z.strictObject({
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
});

interface Tool {
  /** The type of resource that its target names. */
  resource: ResourceType;
  summary: string;
  args: z.ZodType;
}

export const tools = {
  'http.request': { resource: 'http', summary: 'Send one HTTP request to a service.', args: HttpArgs },
  'file.write': {
    resource: 'files',
    summary: 'Create a file or replace its content.',
    args: z.strictObject({ content: z.string() }),
  },
  'file.copy': { resource: 'files', summary: 'Copy a file to the target.', args: TransferArgs },
  'file.move': { resource: 'files', summary: 'Move a file to the target.', args: TransferArgs },
  'file.delete': { resource: 'files', summary: 'Delete a file.', args: z.strictObject({}) },
  'git.push': {
    resource: 'git',
    summary: 'Push one commit of the working repository to a ref of its remote.',
    args: z.strictObject({
      // HEAD stays in the request's hash, but a schema that offered it would have agents send it.
      commit: Word.min(1)
        .optional()
        .transform((revision) => revision ?? 'HEAD')
        .describe("Any revision. Leave it out to push the local branch or tag of the target's name, or else HEAD."),
      force: z.boolean().default(false).describe('Allow a push that is not a fast-forward.'),
    }),
  },
  'git.patch': { resource: 'git', summary: 'Change exact text in one file on a remote branch.', args: PatchArgs },
  'command.run': {
    resource: 'command',
    summary: 'Run a listed program, with no shell.',
    args: z.strictObject({ argv: z.array(Word).default([]).describe('What follows the program.') }),
  },
  'mcp.call': { resource: 'mcp', summary: 'Call a tool of an MCP server.', args: JsonMap },
  'function.call': { resource: 'caller', summary: "Call a function in the agent's own process.", args: JsonMap },
  'shell.run': {
    resource: 'caller',
    summary: "Run a line in the agent's own shell.",
    args: z.strictObject({
      command: z.string(),
      cwd: Word.min(1),
      call: Word.optional().describe('Tells one run of a line from the next.'),
    }),
  },
} as const satisfies Record<string, Tool>;

export type ToolName = keyof typeof tools;
export type ArgsOf<T extends ToolName> = z.output<(typeof tools)[T]['args']>;
export type ToolsOf<R extends ResourceType> = {
  [T in ToolName]: (typeof tools)[T]['resource'] extends R ? T : never;
}[ToolName];

export const toolNames = Object.keys(tools) as ToolName[];
