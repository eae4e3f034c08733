// The first program in the sandbox: inside.js FOLDER PORTS COMMAND… It joins the ports to the sockets in the folder.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { constants } from 'node:os';
import { createInterface } from 'node:readline';
import { splice } from './splice.js';

const [folder, ports = '[]', program = '', ...args] = process.argv.slice(2);
for (const port of JSON.parse(ports) as number[]) {
  const server = createServer({ allowHalfOpen: true }, (socket) =>
    splice(socket, connect({ path: `${folder}/${port}`, allowHalfOpen: true })),
  );
  await once(server.listen(port, '127.0.0.1'), 'listening');
}
for (const signal of ['SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => undefined);

const child = spawn(program, args, { stdio: 'inherit' });
createInterface({ input: connect(`${folder}/signals`) }).on('line', (signal) => child.kill(signal as NodeJS.Signals));
child.on('error', (error: NodeJS.ErrnoException) => {
  console.error(`${program} cannot be run in the sandbox: ${error.code}`);
  process.exit(error.code === 'ENOENT' ? 127 : 126);
});
child.on('exit', (code, signal) => process.exit(code ?? 128 + constants.signals[signal ?? 'SIGKILL']));
