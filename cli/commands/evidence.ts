import { statSync, writeFileSync } from 'node:fs';
import { Option, type Command } from 'commander';
import {
  publicKeyFile,
  trustOfHome,
  trustOfKeyFile,
  verifyEvidence,
  writeEvidence,
} from '../../client/evidence/file.js';
import type { Input } from '../../client/index.js';
import type { Trust } from '../../domain/evidence/keys.js';
import { CountersignError, messageOf } from '../../domain/base/fault.js';
import { rotateEngineKey } from '../../home/installation.js';
import { explanationText, exportText, listFormats, verificationText } from '../text/evidence.js';
import { ask, groupOf, invocationOf, wholeNumber, withClient } from '../invocation.js';
import { fields, lines } from '../text/output.js';

const EXIT_UNVERIFIED = 3;
const PROGRESS_MS = { terminal: 250, log: 2000 };

async function exportEvidence(requirement: string, { out }: { out: string }, command: Command): Promise<void> {
  const { home, print } = invocationOf(command);
  const backend = new (await import('../../client/temporal/session.js')).Backend(home);
  try {
    print(await writeEvidence(backend, requirement, out), exportText);
  } finally {
    await backend.close();
  }
}

function trustOf(home: string, keyFile: string | undefined): Trust {
  if (keyFile !== undefined) return trustOfKeyFile(keyFile);
  try {
    return trustOfHome(home);
  } catch (error) {
    const help = 'Give --key FILE, which the installation writes with: countersign key export --out FILE';
    throw new CountersignError('invalid_input', `there is no key to trust: ${messageOf(error)}`, help);
  }
}

async function verify(file: string, { key }: { key?: string }, command: Command): Promise<void> {
  const { home, print } = invocationOf(command);
  const { isTTY } = process.stderr;
  let shownAt = Date.now();
  const report = await verifyEvidence(file, trustOf(home, key), ({ bytes, entries }) => {
    if (Date.now() - shownAt < PROGRESS_MS[isTTY ? 'terminal' : 'log']) return;
    shownAt = Date.now();
    const size = statSync(file, { throwIfNoEntry: false })?.size;
    const share = size ? `, ${Math.floor((100 * bytes) / size)}%` : '';
    process.stderr.write(`checked ${entries} entries${share}${isTTY ? '\r' : '\n'}`);
  });
  if (isTTY) process.stderr.clearLine(0);
  print(report, verificationText);
  if (!report.verified) process.exitCode = EXIT_UNVERIFIED;
}

function exportKey({ out }: { out?: string }, command: Command): void {
  const { home, print } = invocationOf(command);
  const key = publicKeyFile(home);
  const text = JSON.stringify(key, null, 2);
  try {
    if (out !== undefined) writeFileSync(out, `${text}\n`);
  } catch (error) {
    throw new CountersignError('invalid_input', `cannot write ${out}: ${messageOf(error)}`, 'Check the path.');
  }
  print(key, () => (out === undefined ? text : `Wrote the engine's public key ${key.kid} to ${out}`));
}

function rotateKey(_: unknown, command: Command): void {
  const { home, print } = invocationOf(command);
  rotateEngineKey(home);
  print(publicKeyFile(home), ({ kid }) =>
    lines(
      `The engine now signs with ${kid}. Earlier evidence still verifies.`,
      fields([
        ['other homes', 'copy installation.json to each, and then keys/engine.json'],
        ['auditors', 'countersign key export --out FILE'],
      ]),
    ),
  );
}

async function list(
  { format, ...filter }: Input<'listActions'> & { format: keyof typeof listFormats },
  command: Command,
): Promise<void> {
  const { json } = invocationOf(command);
  if (json && format !== 'table')
    throw new CountersignError('invalid_input', `--json and --format ${format} disagree`, 'Give one of them.');
  const actions = await withClient(command, (client) => client.listActions(filter));
  process.stdout.write(json ? `${JSON.stringify(actions)}\n` : listFormats[format](actions));
}

export function register(program: Command): void {
  program
    .command('explain <ref>')
    .description("tell an action's story: each fact, who supplied it and whether it was verified")
    .action(async (ref: string, _, command: Command) => {
      await ask(command, (client) => client.explain({ ref }), explanationText);
    });

  groupOf(program, 'action', 'look through actions')
    .command('list')
    .description('list actions across requirements, newest first')
    .option('--requirement <id>')
    .option('--actor <name>')
    .option('--state <state>')
    .option('--tool <pattern>', 'such as http.request or "file.*"')
    .option('--since <when>', 'requested since this long ago (2h), or since a time with its zone')
    .option('--until <when>', 'requested before then')
    .option('--limit <n>', 'at most this many', wholeNumber)
    .addOption(new Option('--format <format>').choices(Object.keys(listFormats)).default('table'))
    .action(list);

  const evidence = groupOf(program, 'evidence', 'export and verify the record of a requirement');
  evidence
    .command('export <requirement>')
    .description('write its whole journal, with all that is needed to verify it, as JSON Lines')
    .requiredOption('--out <file>')
    .action(exportEvidence);
  evidence
    .command('verify <file>')
    .description('check an export, with no server')
    .option('--key <file>', "the public key to trust (default: the home's engine key)")
    .action(verify);

  const key = groupOf(program, 'key', "manage the engine's signing key");
  key
    .command('export')
    .description('print its public key, for auditors and receivers')
    .option('--out <file>')
    .action(exportKey);
  key.command('rotate').description('replace it; earlier evidence still verifies').action(rotateKey);
}
