// Runs commands one after another in this one process, which saves each the time of starting. See terminal.ts.
import { main } from '../../dist/cli/main.js';

process.stdout.setMaxListeners(0);
process.on('message', async ({ argv, env, cwd, tty }) => {
  const printed = { stdout: '', stderr: '' };
  for (const name of Object.keys(printed)) process[name].write = (text) => Boolean((printed[name] += text));
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
  process.chdir(cwd);
  process.stdin.isTTY = tty;
  process.exitCode = 0;
  await main(argv);
  process.send({ code: process.exitCode, ...printed });
});
process.on('disconnect', () => process.exit(0));
