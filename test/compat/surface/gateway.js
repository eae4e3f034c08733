import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { note } from './compare.js';

/** The routes that the OpenAPI document leaves out. Each is known by its answer to a caller with no token. */
const OTHER_ROUTES = [
  'GET /openapi.json',
  'GET /healthz',
  'GET /metrics',
  'GET /.well-known/jwks.json',
  'GET /.well-known/oauth-protected-resource',
  'GET /inbox',
  'POST /mcp/r/t',
  'POST /hook',
];

/** A resource of each type and a pool, so that every tool is offered. None is called. */
const CONFIG = {
  version: 1,
  roles: { agent: { can: ['act'], tools: ['*'] }, lead: { can: ['plan', 'act'], tools: ['*'] } },
  pools: { pool: { limit: 1 } },
  resources: {
    app: { type: 'files', root: 'app' },
    api: { type: 'http', url: 'http://api.invalid' },
    repo: { type: 'git', path: 'app', remote: 'remote.git' },
    run: { type: 'command', cwd: 'app', programs: ['true'] },
    server: { type: 'mcp', command: './none' },
  },
};

function noteSchema(surface, path, side, schema, document, above = []) {
  const same = (other, seen = above) => noteSchema(surface, path, side, other, document, seen);
  const into = (step, other) => noteSchema(surface, `${path} ${step}`, side, other, document, above);
  if (schema.$ref) {
    const steps = schema.$ref.split('/').slice(1);
    if (above.includes(schema.$ref)) return note(surface, path, side, 'unknown');
    return same(
      steps.reduce((at, step) => at[step], document),
      [...above, schema.$ref],
    );
  }
  const members = schema.anyOf ?? schema.oneOf ?? schema.allOf;
  if (members) return members.forEach((member) => same(member));
  const literals = 'const' in schema ? [schema.const] : schema.enum;
  const kinds = [schema.type ?? 'unknown'].flat().map((type) => (type === 'integer' ? 'number' : type));
  note(surface, path, side, ...(literals?.map((value) => JSON.stringify(value)) ?? kinds));
  if (schema.items) into('[]', schema.items);
  if (typeof schema.additionalProperties === 'object') into('*', schema.additionalProperties);
  for (const [name, property] of Object.entries(schema.properties ?? {})) {
    into(name, property);
    if (!schema.required?.includes(name)) note(surface, `${path} ${name}`, side, 'undefined');
  }
}

async function noteRoutes(surface, url) {
  const document = await (await fetch(`${url}/openapi.json`)).json();
  for (const [route, methods] of Object.entries(document.paths)) {
    for (const [method, { parameters = [], requestBody, responses }] of Object.entries(methods)) {
      const path = `route ${method.toUpperCase()} ${route}`;
      const noteInput = (step, schema, required) => {
        noteSchema(surface, `${path} ${step}`, 'takes', schema, document);
        if (!required) note(surface, `${path} ${step}`, 'takes', 'undefined');
      };
      note(surface, path, 'gives', 'route');
      for (const { name, in: place, schema, required } of parameters) noteInput(`${place}:${name}`, schema, required);
      for (const { schema } of Object.values(requestBody?.content ?? {}))
        noteInput('body', schema, requestBody.required);
      for (const [status, { content = {} }] of Object.entries(responses))
        for (const { schema } of Object.values(content))
          noteSchema(surface, `${path} ${status}`, 'gives', schema, document);
    }
  }
  for (const route of OTHER_ROUTES) {
    const [method, path] = route.split(' ');
    const { status, body } = await fetch(url + path, { method });
    await body?.cancel();
    note(surface, `route ${route}`, 'gives', String(status));
  }
}

async function noteTools(surface, url, name, token) {
  const client = new Client({ name: 'surface', version: '1' });
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp/r/t`), { requestInit }));
  const { tools } = await client.listTools().finally(() => client.close());
  for (const { name: tool, inputSchema } of tools)
    noteSchema(surface, `mcp ${name} ${tool}`, 'takes', inputSchema, inputSchema);
}

/** The routes, and the MCP tools of a task's assignee and of its owner, as a running installation serves them. */
export async function gatewayOf(root) {
  const home = mkdtempSync(join(tmpdir(), 'countersign-test-'));
  const own = Object.entries(process.env).filter(([name]) => !/^(TEMPORAL_|COUNTERSIGN_(?!TEMPORAL_BIN))/.test(name));
  const env = { ...Object.fromEntries(own), COUNTERSIGN_HOME: home };
  const bin = join(root, 'dist/cli/bin.js');
  const cli = (...args) =>
    JSON.parse(execFileSync(process.execPath, [bin, ...args, '--json'], { env, encoding: 'utf8' }));
  const surface = {};
  let up, ended;
  try {
    cli('init');
    writeFileSync(join(home, 'countersign.yaml'), JSON.stringify(CONFIG));
    up = spawn(process.execPath, [bin, 'up', '--port', '0', '--json'], { env, stdio: ['ignore', 'pipe', 'inherit'] });
    ended = once(up, 'close');
    const said = once(createInterface({ input: up.stdout }), 'line');
    const names = Object.keys(CONFIG.roles);
    for (const name of names) cli('principal', 'add', name, '--role', name);
    const { gateway } = JSON.parse((await Promise.race([said, ended]))[0]);
    if (!gateway) throw new Error('countersign up did not start');

    const { connect } = await import(pathToFileURL(join(root, 'dist/client/index.js')));
    const lead = connect({ home, as: 'lead', env });
    const tasks = [{ id: 't', goal: 'a task', assignee: 'agent', scope: ['*:**'] }];
    await lead.openRequirement({ id: 'r', goal: 'a requirement', tasks }).finally(() => lead.close());
    await noteRoutes(surface, gateway);
    for (const name of names) await noteTools(surface, gateway, name, cli('principal', 'token', name).token);
    return surface;
  } finally {
    up?.kill();
    await ended;
    rmSync(home, { recursive: true, force: true });
  }
}
