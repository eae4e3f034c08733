// Bundles the everyday commands: see cli/everyday.ts.
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { everyday } from '../dist/cli/everyday.js';

/** The other groups of commands are never reached from the bundle. */
const otherGroups = {
  name: 'other-groups',
  setup: (bundler) =>
    bundler.onResolve({ filter: /^\.\// }, ({ kind, importer, path }) => {
      const group = kind === 'dynamic-import' && /cli[\\/]main\.js$/.test(importer) && path.slice(2, -3);
      return group && !(group in everyday) ? { external: true } : undefined;
    }),
};

const require = createRequire(import.meta.url);

/** Takes out the calls that neither Temporal's client nor ours names, with the messages that only they use. */
function dropUnusedCalls({ nested: messages }) {
  const code = [dirname(require.resolve('@temporalio/client')), 'dist/client']
    .flatMap((folder) => readdirSync(folder).map((file) => join(folder, file)))
    .filter((file) => file.endsWith('.js'))
    .map((file) => readFileSync(file, 'utf8').toLowerCase())
    .join();
  const { methods } = messages.WorkflowService;
  for (const [name, { requestType, responseType }] of Object.entries(methods)) {
    if (code.includes(name.toLowerCase())) continue;
    delete methods[name];
    for (const type of [requestType, responseType]) {
      const others = JSON.stringify({ ...messages, [type]: undefined });
      if (!others.includes(type)) delete messages[type];
    }
  }
}

/** Temporal's message definitions are built anew at every start. A client never uses those of Cloud or of workers. */
const clientMessages = {
  name: 'client-messages',
  setup: (bundler) =>
    bundler.onLoad({ filter: /proto[\\/]protos[\\/]json-module\.js$/ }, ({ path }) => {
      const { nested } = require(path).toJSON();
      delete nested.coresdk;
      delete nested.grpc.nested.gateway;
      delete nested.temporal.nested.api.nested.cloud;
      dropUnusedCalls(nested.temporal.nested.api.nested.workflowservice.nested.v1);
      const text = JSON.stringify(JSON.stringify(nested));
      return { contents: `module.exports = new (require('protobufjs/light').Root)().addJSON(JSON.parse(${text}));` };
    }),
};

// V8 tells compiled code from stale code by the source's length alone.
for (const file of readdirSync('dist/cli').filter((name) => name.endsWith('.cache'))) rmSync(`dist/cli/${file}`);

await build({
  stdin: {
    contents:
      "export { main } from './main.js'; export const warm = () => Promise.all([import('../client/connect.js'), import('../client/chains.js')]);",
    resolveDir: 'dist/cli',
  },
  outfile: 'dist/cli/everyday-bundle.cjs',
  bundle: true,
  platform: 'node',
  format: 'cjs',
  minifyWhitespace: true,
  external: ['pg', '@temporalio/envconfig'],
  plugins: [otherGroups, clientMessages],
  supported: { 'dynamic-import': false },
  define: { 'import.meta.url': 'moduleUrl' },
  banner: { js: '(function (require, moduleUrl) { "use strict"; const module = { exports: {} };' },
  footer: { js: 'return module.exports; })' },
  logLevel: 'warning',
});
