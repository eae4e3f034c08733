import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { writeWhole } from '../../../home/files.js';

const PROGRAM = fileURLToPath(new URL('./upstream-process.js', import.meta.url));

/** A resource that runs tools-process.js on the 1.x or the 2.x SDK. */
export const toolsOnSdk = (major) => ({
  type: 'mcp',
  command: process.execPath,
  args: [fileURLToPath(new URL('./tools-process.js', import.meta.url)), String(major)],
});

export const toolNamed = (name, more = {}) => ({
  name,
  description: `The tool ${name}.`,
  inputSchema: { type: 'object', properties: { text: { type: 'string' }, key: { type: 'string' } } },
  outputSchema: { type: 'object', properties: { said: { type: 'string' } }, required: ['said'] },
  ...more,
});

/** The controls of upstream-process.js. `resource` runs it on standard input and output; `listen` starts it on HTTP. */
export function upstreamIn(folder, tools = [toolNamed('send')]) {
  mkdirSync(folder, { recursive: true });
  const log = join(folder, 'calls.jsonl');
  const upstream = {
    resource: { type: 'mcp', command: process.execPath, args: [PROGRAM, folder] },
    offer: (list) => writeWhole(join(folder, 'tools.json'), JSON.stringify(list)),
    crashes: (yes) => (yes ? writeFileSync(join(folder, 'crash'), '') : rmSync(join(folder, 'crash'))),
    calls: (ref) =>
      (existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n') : [])
        .map((row) => JSON.parse(row))
        .filter(({ _meta }) => !ref || _meta['countersign/ref'] === ref),
    async listen(mode, port = 0) {
      const child = spawn(process.execPath, [PROGRAM, folder, mode], { env: { PORT: String(port) } });
      const exited = once(child, 'exit');
      port = Number(await once(child.stdout, 'data'));
      return { port, url: `http://127.0.0.1:${port}/mcp`, exited, stop: () => (child.kill(), exited) };
    },
  };
  upstream.offer(tools);
  return upstream;
}
