import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Backend } from '../../client/temporal/backend.js';
import { CountersignError } from '../../domain/base/fault.js';
import { forbid } from '../../domain/chain/admission.js';
import { principalNamed } from '../../domain/control/principals.js';
import { runningUp } from '../../home/addresses.js';
import { issueToken, revokeToken } from '../../home/tokens.js';
import { repositoryAt } from '../repository.js';
import { mountsFor } from './mounts.js';
import { openNetwork } from './network.js';
import { terminalFilter } from './terminal-filter.js';

export interface Confinement {
  home: string;
  task: string;
  as: string;
  allowHost: string[];
  argv: string[];
}

/** The token is revoked when the command ends. This only bounds one that a crash leaves behind. */
const TOKEN_MS = 7 * 86_400_000;
const PROXY_PORT = 3128;
const INSIDE = fileURLToPath(new URL('inside.js', import.meta.url));
const SECRET =
  /TOKEN|SECRET|PASSW|CREDENTIAL|_KEY|_AUTH|ASKPASS|^(TEMPORAL|COUNTERSIGN|AWS|AZURE|XDG|DBUS|GIT_CONFIG|PG)|DATABASE_URL|KUBECONFIG|_proxy$|^DISPLAY$|^TMPDIR$/i;
/** A host cannot work without its own key. */
const OF_HOSTS = /^(ANTHROPIC|CLAUDE_CODE|OPENAI|CODEX_API|GEMINI|GOOGLE_API|COPILOT|CURSOR)_/;

function requireSandbox(): void {
  const trial =
    process.platform === 'linux'
      ? spawnSync('bwrap', ['--ro-bind', '/', '/', '--unshare-all', 'true'], { encoding: 'utf8' })
      : undefined;
  if (trial?.status === 0) return;
  const help = !trial
    ? 'It needs Linux with bubblewrap: use a virtual machine, or WSL 2.'
    : trial.error
      ? 'Install bubblewrap, as with: sudo apt install bubblewrap'
      : `Allow bubblewrap to make user namespaces. It said: ${trial.stderr.trim()}`;
  throw new CountersignError('unavailable', 'nothing can be confined here, so nothing was run', help);
}

function environmentFor({ config }: Backend): Record<string, string | undefined> {
  const ofWorkers = [...JSON.stringify(config).matchAll(/\$\{(\w+)}/g)]
    .map(([, name]) => name)
    .filter((name) => name !== 'HOME' && name !== 'PATH');
  const isKept = (name: string): boolean => !ofWorkers.includes(name) && (OF_HOSTS.test(name) || !SECRET.test(name));
  const proxy = `http://127.0.0.1:${PROXY_PORT}`;
  const proxies = { http_proxy: proxy, https_proxy: proxy, no_proxy: 'localhost,127.0.0.1,::1' };
  return Object.fromEntries([
    ...Object.entries(process.env).filter(([name]) => isKept(name)),
    ...Object.entries(proxies).flatMap(([name, value]) => [
      [name, value],
      [name.toUpperCase(), value],
    ]),
  ]) as Record<string, string>;
}

/** Runs a command confined, and gives its exit code. */
export async function runConfined(
  { home, task, as, allowHost, argv }: Confinement,
  defer: (undo: () => unknown) => void,
): Promise<number> {
  requireSandbox();
  const repository = repositoryAt(process.cwd(), { askRemote: false });
  const addresses = runningUp(home);
  if (!addresses?.gateway)
    throw new CountersignError('unavailable', 'Countersign is not up', 'Run: countersign up --detach');
  const backend = new Backend(home);
  defer(() => backend.close());
  const principal = principalNamed(await backend.control.read(), as);
  if (backend.config.roles[principal.role]?.can.some((capability) => capability !== 'act'))
    forbid(`${as} can do more than act, and a confined agent must not`, "Name the agent's own principal with --as.");

  const folder = fs.mkdtempSync(join(tmpdir(), 'countersign-run-'));
  defer(() => fs.rmSync(folder, { recursive: true, force: true }));
  const closed = [addresses.temporal, addresses.ui, process.env.TEMPORAL_ADDRESS].flatMap(
    (one) => /:(\d+)\/?$/.exec(one ?? '')?.[1] ?? [],
  );
  const network = await openNetwork(folder, {
    gateway: new URL(addresses.gateway),
    allowHost,
    closed,
    proxyPort: PROXY_PORT,
  });
  defer(network.close);
  const { token } = await issueToken(backend.control, as, { ttlMs: TOKEN_MS });
  defer(() => revokeToken(backend.control, token));

  const env = {
    ...environmentFor(backend),
    ...{
      COUNTERSIGN_URL: `http://127.0.0.1:${new URL(addresses.gateway).port}`,
      COUNTERSIGN_TOKEN: token,
      COUNTERSIGN_TASK: task,
    },
  };
  const filter = join(folder, 'filter');
  fs.writeFileSync(filter, terminalFilter());
  const sandbox = [
    ...['--unshare-all', '--die-with-parent', '--cap-drop', 'ALL', '--seccomp', '3'],
    ...mountsFor({ home, repository, folder, program: argv[0] ?? '' }),
    ...['--chdir', process.cwd(), '--', process.execPath, INSIDE, folder, JSON.stringify(network.ports), ...argv],
  ];
  // Ctrl-C reaches the command from the terminal. It must not also end the sandbox around it.
  const child = spawn('sh', ['-c', 'trap "" INT QUIT; exec bwrap "$@"', 'sh', ...sandbox], {
    env,
    stdio: ['inherit', 'inherit', 'inherit', fs.openSync(filter, 'r')],
  });
  for (const signal of ['SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGHUP'] as const) {
    const fromTerminal = process.stdin.isTTY && (signal === 'SIGINT' || signal === 'SIGQUIT');
    process.on(signal, () => fromTerminal || network.signal(signal) || child.kill('SIGKILL'));
  }
  const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
  return code ?? 128 + constants.signals[signal];
}
