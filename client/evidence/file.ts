import { randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { realpath, rename, rm, stat } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { z } from 'zod';
import type { Trust } from '../../domain/evidence/keys.js';
import { Verifier, type Verification } from '../../domain/evidence/verify.js';
import type { Source } from '../../domain/evidence/format.js';
import { codeOf, CountersignError, messageOf } from '../../domain/base/fault.js';
import { Id, PublicKey } from '../../domain/base/names.js';
import { validate } from '../../domain/base/validate.js';
import { parseJson, readText } from '../../home/files.js';
import { readInstallation } from '../../home/installation.js';
import { publicJwk, signedBy } from '../../home/signatures.js';
import type { Backend } from '../temporal/session.js';

export interface Exported {
  requirement: string;
  file: string;
  source: Source;
  entries: number;
  lines: number;
}

function fileFault(verb: string, path: string, error: unknown): CountersignError {
  const missing = verb === 'read' ? 'there is no such file' : 'there is no such folder';
  const problem = { ENOENT: missing, EISDIR: 'it is a folder' }[String(codeOf(error))] ?? messageOf(error);
  return new CountersignError('invalid_input', `cannot ${verb} ${path}: ${problem}`, 'Check the path.');
}

/** The file that an export replaces. Renaming onto a link, a pipe or a device would destroy that instead. */
async function destinationOf(file: string): Promise<string> {
  const existing = await stat(file).catch(() => undefined);
  if (existing && !existing.isFile()) throw fileFault('write', file, 'it is not a regular file');
  return existing ? realpath(file) : file;
}

/** Writes a requirement's evidence. The file appears only once it is whole, and only its owner may read it. */
export async function writeEvidence(backend: Backend, requirement: string, file: string): Promise<Exported> {
  validate(Id, requirement, 'the requirement');
  const { exportEvidence } = await import('./export.js');
  const exported: Exported = { requirement, file, source: 'unreachable', entries: 0, lines: 0 };
  async function* text(): AsyncIterable<string> {
    for await (const line of exportEvidence(backend, requirement)) {
      exported.lines += 1;
      if (line.type === 'entry') exported.entries += 1;
      if (line.type === 'end') exported.source = line.statement.body.source;
      // JSON may leave these bare, and some readers break lines at them.
      const escape = (char: string): string => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
      yield `${JSON.stringify(line).replace(/[\u0085\u2028\u2029]/g, escape)}\n`;
    }
  }
  const destination = await destinationOf(file);
  const draft = `${destination}.${randomUUID()}.draft`;
  try {
    await pipeline(text, createWriteStream(draft, { mode: 0o600, flush: true }));
    await rename(draft, destination);
    return exported;
  } catch (error) {
    throw error instanceof CountersignError || !codeOf(error) ? error : fileFault('write', file, error);
  } finally {
    await rm(draft, { force: true }).catch(() => undefined);
  }
}

/** The lines of a file of any size, in UTF-8 or, with a byte-order mark, UTF-16. */
export async function* linesOf(
  path: string,
  onBytes: (count: number) => void = () => undefined,
): AsyncIterable<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let rest = '';
  try {
    for await (const chunk of createReadStream(path) as AsyncIterable<Buffer>) {
      decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? 'utf-8');
      const [first = '', ...others] = decoder.decode(chunk, { stream: true }).split(/\n/);
      const lines = [rest + first, ...others];
      rest = lines.pop() ?? '';
      yield* lines;
      onBytes(chunk.length);
    }
  } catch (error) {
    throw fileFault('read', path, error);
  }
  if (rest !== '') yield rest;
}

/** Verifies an export with no server, trusting nothing but `trust`. `onProgress` hears of each piece that is read. */
export async function verifyEvidence(
  path: string,
  trust: Trust,
  onProgress?: (progress: { bytes: number; entries: number }) => void,
): Promise<Verification> {
  const verifier = new Verifier(trust, signedBy);
  let bytes = 0;
  const lines = linesOf(path, (count) => onProgress?.({ bytes: (bytes += count), entries: verifier.counts.entries }));
  for await (const line of lines) verifier.take(line);
  return verifier.finish();
}

export function trustOfHome(home: string): Trust {
  const { engineKeys } = readInstallation(home);
  return { key: engineKeys.at(-1) ?? '', retired: engineKeys.slice(0, -1) };
}

/** The engine's public key as a JWK, which also names the keys that it replaced. */
export function publicKeyFile(home: string) {
  const { key, retired } = trustOfHome(home);
  return {
    type: 'public-key',
    version: 1,
    installation: readInstallation(home).id,
    ...publicJwk(key),
    kid: key,
    retired,
  };
}

const KeyFile = z.object({ crv: z.literal('Ed25519'), x: PublicKey, retired: z.array(PublicKey).default([]) });

export function trustOfKeyFile(path: string): Trust {
  const text = readText(path);
  try {
    const { x, retired } = KeyFile.parse(parseJson(text, path));
    return { key: x, retired };
  } catch {
    // The parser's own message could quote a private key that was given by mistake.
    const help = 'Get one from the installation with: countersign key export --out FILE';
    throw new CountersignError('invalid_input', `${path} is not the engine's public key`, help);
  }
}
