// The shape of a production installation, as processes on loopback. Each machine's home holds only its own key.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { onPath } from '../../dist/temporal-config/program.js';
import { tieToThisProcess } from '../../dist/home/processes.js';
import { choosePort } from '../../dist/temporal-config/ports.js';
import { startServer } from '../../dist/temporal-config/server.js';
import { startPostgres } from '../postgres.js';
import { startProvider as startBilling } from '../refunds/provider.js';
import { startProvider } from './provider.js';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const BIN = here('../../dist/cli/bin.js');

function findPrometheus(dir) {
  if (onPath('prometheus')) return 'prometheus';
  if (!onPath('micromamba')) throw new Error('Install Prometheus, as with: sudo apt install prometheus');
  execFileSync('micromamba', [
    'create',
    '-y',
    '-q',
    '-p',
    join(dir, 'conda'),
    '--override-channels',
    '-c',
    'conda-forge',
    'prometheus',
  ]);
  return join(dir, 'conda/bin/prometheus');
}

/** `defer` is given what stops each part. `more` is added to the environment of workers and the gateway. */
export async function startProduction(dir, defer, more = {}) {
  const keep = (part) => (defer(() => part.stop()), part);
  const ports = {};
  for (const usual of [7780, 9464, 9465, 9090]) ports[usual] = await choosePort(0, 'the example');
  const [gateway, prometheus] = [7780, 9090].map((usual) => `http://127.0.0.1:${ports[usual]}`);
  const [groups, clientSecret] = [{ manager: ['finance'] }, randomBytes(16).toString('hex')];
  const provider = keep(await startProvider({ gateway, clientSecret, groups }));
  ports[7790] = new URL(provider.issuer).port;
  const placed = (name) =>
    fs.readFileSync(here(name), 'utf8').replace(/(?<=127\.0\.0\.1:)\d+/g, (usual) => ports[usual]);

  const billing = keep(await startBilling('sk_example'));
  const postgres = keep(await startPostgres());
  const store = await postgres.newDatabase();
  const temporal = keep(await startServer({ home: join(dir, 'temporal'), port: 0 }));

  const shared = {
    PATH: process.env.PATH,
    TEMPORAL_ADDRESS: temporal.address,
    COUNTERSIGN_STORE: store,
    COUNTERSIGN_DATA_KEYS: randomBytes(32).toString('base64'),
  };
  const admin = { ...shared, COUNTERSIGN_HOME: join(dir, 'admin') };
  const countersign = async (...args) =>
    JSON.parse(
      (
        await promisify(execFile)(process.execPath, [BIN, ...args, '--json'], { env: admin }).catch(
          ({ stdout, stderr }) => Promise.reject(new Error(stdout + stderr)),
        )
      ).stdout,
    );
  await countersign('init');
  fs.writeFileSync(join(dir, 'admin/countersign.yaml'), placed('countersign.yaml'));
  for (const line of ['key encrypt', 'config push', 'principal add agent --role support --no-key', 'index rebuild'])
    await countersign(...line.split(' '));
  await postgres.sql(placed('gateway-role.sql'), store);

  function service(name, program, args, env) {
    const child = spawn(program, args, {
      cwd: dir,
      env,
      stdio: ['ignore', 'pipe', fs.openSync(join(dir, `${name}.log`), 'a')],
    });
    tieToThisProcess(child);
    const closed = once(child, 'close');
    defer(() => child.kill() && closed);
    return { child, closed };
  }
  async function machine(name, key, args, env) {
    fs.cpSync(join(dir, `admin/keys/${key}.json`), join(dir, name, `keys/${key}.json`));
    const { child, closed } = service(name, process.execPath, [BIN, ...args.map(String), '--json'], {
      ...shared,
      ...more,
      COUNTERSIGN_HOME: join(dir, name),
      ...env,
    });
    const [said = ''] = await Promise.race([once(child.stdout, 'data'), closed.then(() => [])]);
    if (!said.includes('"ready"'))
      throw new Error(`${name} did not start: ${said}${fs.readFileSync(join(dir, `${name}.log`))}`);
  }
  const secrets = { BILLING_URL: billing.url, BILLING_KEY: 'sk_example' };
  await Promise.all([
    machine('worker-1', 'engine', ['worker', '--metrics-port', ports[9464]], secrets),
    machine('worker-2', 'engine', ['worker', '--metrics-port', ports[9465]], secrets),
    machine('gateway', 'gateway', ['gateway', '--port', ports[7780]], {
      SSO_SECRET: clientSecret,
      COUNTERSIGN_STORE: store.replace(/\/\/.*@/, '//gateway:gateway-password@'),
    }),
  ]);
  for (const name of ['prometheus.yml', 'alerts.yml']) fs.writeFileSync(join(dir, name), placed(name));
  service(
    'prometheus',
    findPrometheus(dir),
    ['--config.file=prometheus.yml', '--storage.tsdb.path=prometheus', `--web.listen-address=127.0.0.1:${ports[9090]}`],
    { PATH: process.env.PATH },
  );

  const { token } = await countersign('principal', 'token', 'agent');
  return { gateway, prometheus, provider, groups, billing, postgres, store, temporal, countersign, token, admin };
}
