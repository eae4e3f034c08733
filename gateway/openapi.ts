import { z } from 'zod';
import { pathInputs, pathOf, verbNames } from '../client/http/routes.js';
import { scopesFor, verbs, type VerbName } from '../client/verbs/verbs.js';
import { Id } from '../domain/base/names.js';
import { Finding, Receipt, Try } from '../domain/chain/records.js';
import { Subject } from '../domain/tools/subject.js';
import { ActionView, Delivered, GrantView, RequirementView, SubjectView, TaskView } from '../domain/views/views.js';
import { ProblemBody } from './problem.js';

type Schema = z.core.JSONSchema.JSONSchema;

/** The shapes that many answers share, under the names that a generated client gives them. */
const shared = {
  ...{ Action: ActionView, ActionWithSubject: SubjectView, Task: TaskView, Requirement: RequirementView },
  ...{ Grant: GrantView, Delivered, Finding, Try, Receipt, Subject, Problem: ProblemBody },
};

const refTo = (name: string): Schema => ({ $ref: `#/components/schemas/${name}` });
const json = (schema: unknown): object => ({ 'application/json': { schema } });
const bare = ({ $schema, $id, ...schema }: Schema): Schema => schema;
const inputSchema = (schema: z.ZodType): Schema =>
  bare(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }));

function answerName(verb: VerbName): string {
  const known = Object.entries(shared).find(([, schema]) => schema === verbs[verb].output);
  return known?.[0] ?? `${verb.replace(/^./, (first) => first.toUpperCase())}Answer`;
}

function answerSchemas(): Record<string, Schema> {
  const registry = z.registry<{ id: string }>();
  for (const [id, schema] of Object.entries(shared)) registry.add(schema, { id });
  for (const verb of verbNames) registry.add(verbs[verb].output, { id: answerName(verb) });
  const { schemas } = z.toJSONSchema(registry, {
    uri: (id) => `#/components/schemas/${id}`,
    unrepresentable: 'any',
    // Later releases add fields to answers.
    override: ({ jsonSchema }) =>
      void (jsonSchema.additionalProperties === false && delete jsonSchema.additionalProperties),
  });
  return Object.fromEntries(Object.entries(schemas).map(([id, schema]) => [id, bare(schema)]));
}

function authorityFor(verb: VerbName): string {
  if (verbs[verb].neverByToken)
    return 'A bearer token can never do this. Sign the command, and send it to /v1/commands.';
  if (verb === 'submit') return 'The signature is the authority. The answer leaves out what the caller may not read.';
  const [scope = 'act:TOOL:RESOURCE'] = scopesFor(verb, { actions: [] });
  return `A token with scopes needs \`${scope}\`.`;
}

function operationOf(verb: VerbName): object {
  const { method, summary, input } = verbs[verb];
  const { properties = {}, required = [], ...whole } = inputSchema(input);
  const inPath = pathInputs(verb);
  const fields = Object.entries(properties).filter(([name]) => !inPath.some(([other]) => other === name));
  const needed = required.filter((name) => fields.some(([other]) => other === name));
  const inQuery = fields.filter(([name]) => method === 'GET' || name === 'wait' || name === 'until');
  const body = { ...whole, properties: Object.fromEntries(fields), required: needed };
  return {
    operationId: verb,
    summary,
    description: authorityFor(verb),
    ...(verb === 'submit' && { security: [{ bearer: [] }, {}] }),
    parameters: [
      ...inPath
        .flatMap(([, segments]) => segments)
        .map((name) => ({ name, in: 'path', required: true, schema: inputSchema(Id) })),
      ...inQuery.map(([name, schema]) => ({
        ...{ name, in: 'query', required: needed.includes(name) },
        // With a default in both places, a generated client would send two values.
        schema: method === 'GET' ? schema : { ...(schema as Schema), default: undefined },
      })),
    ],
    ...(method === 'POST' && { requestBody: { required: needed.length > 0, content: json(body) } }),
    responses: {
      200: { description: 'The answer, whatever state it is in.', content: json(refTo(answerName(verb))) },
      '4XX': { $ref: '#/components/responses/Refusal' },
      '5XX': { $ref: '#/components/responses/Refusal' },
    },
  };
}

/** The OpenAPI description of every verb. */
export function openApi(): object {
  const paths: Record<string, object> = {};
  for (const verb of verbNames) {
    const path = pathOf(verb, (_, segments) => segments.map((name) => `{${name}}`));
    paths[path] = { ...paths[path], [verbs[verb].method.toLowerCase()]: operationOf(verb) };
  }
  const refusal = { 'application/problem+json': { schema: refTo('Problem') } };
  return {
    openapi: '3.1.0',
    info: {
      title: 'Countersign',
      version: '1',
      description: 'A denied or failed action is an answer, with status 200. Read its `state`.',
      license: { name: 'Apache-2.0', identifier: 'Apache-2.0' },
    },
    security: [{ bearer: [] }],
    paths,
    components: {
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } },
      responses: { Refusal: { description: 'Why the call was refused (RFC 9457).', content: refusal } },
      schemas: answerSchemas(),
    },
  };
}
