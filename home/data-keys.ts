// The keys that encrypt users' data. The control log names them, and a home or its environment holds them.
import { hash, randomBytes } from 'node:crypto';
import { open } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { CountersignError } from '../domain/base/fault.js';
import { Cipher, missingKey } from '../store/cipher.js';
import { readCheckpoint } from './control/checkpoint.js';
import { ControlLog } from './control/log.js';
import { freshReader, writeJson } from './files.js';
import { ownKey } from './installation.js';

const KEY_BYTES = 32;
const KeyFile = z.object({ type: z.literal('data-keys'), version: z.literal(1), keys: z.array(z.string()) });

const pathIn = (home: string): string => join(home, 'keys', 'data.json');
const idOf = (key: Buffer): string => hash('sha256', key).slice(0, 16);

const readKeys = freshReader((text, path): string[] => {
  try {
    return KeyFile.parse(JSON.parse(text)).keys;
  } catch {
    // The parser's own message could quote a key.
    throw new CountersignError('invalid_input', `${path} does not hold data keys`, 'Restore it from a backup.');
  }
});

function byId(texts: string[], where: string): [string, Buffer][] {
  const keys = texts.map((text) => Buffer.from(text, 'base64'));
  if (keys.every(({ length }) => length === KEY_BYTES)) return keys.map((key) => [idOf(key), key]);
  throw new CountersignError(
    'invalid_input',
    `a key in ${where} is not 32 bytes in base64`,
    'Make one with: openssl rand -base64 32',
  );
}

const inEnvironment = (env: NodeJS.ProcessEnv): [string, Buffer][] =>
  byId(env.COUNTERSIGN_DATA_KEYS?.match(/[^\s,]+/g) ?? [], 'COUNTERSIGN_DATA_KEYS');
const inHome = (home: string): [string, Buffer][] => byId(readKeys(pathIn(home)) ?? [], pathIn(home));

/** With `watched`, its user reads the control log before each piece of work, so that no write has to. */
export function cipherOf(control: ControlLog, env: NodeJS.ProcessEnv, { watched = false } = {}): Cipher {
  let held = new Map<string, Buffer>();
  const load = (): Map<string, Buffer> => (held = new Map([...held, ...inHome(control.home), ...inEnvironment(env)]));
  return new Cipher({
    async current() {
      // A home with a store of its own and no key was never encrypted.
      if (!watched && (held.size > 0 || load().size > 0 || env.COUNTERSIGN_STORE)) {
        await control.read().catch((error: unknown) => {
          if (!control.known && held.size > 0) throw error;
        });
      }
      return (control.known ?? readCheckpoint(control.home)?.state)?.dataKeys?.at(-1);
    },
    named(id) {
      const key = held.get(id) ?? load().get(id);
      if (!key) throw missingKey(id);
      return key;
    },
    isOurs: async (id) => !!(control.known?.dataKeys?.includes(id) || (await control.read()).dataKeys?.includes(id)),
  });
}

/** Encrypts from now on with a new key: the environment's last if it has any, or else one that is added to the home's. */
export async function startEncrypting(
  control: ControlLog,
  by?: string,
  env = process.env,
): Promise<{ key: string; file: string | null }> {
  const given = inEnvironment(env).at(-1)?.[0];
  const [file, fresh] = [pathIn(control.home), randomBytes(KEY_BYTES)];
  ownKey(control.home, 'engine');
  // The key is on disk before anything needs it.
  if (!given)
    writeJson(file, { type: 'data-keys', version: 1, keys: [...(readKeys(file) ?? []), fresh.toString('base64')] });
  const folder = await open(dirname(file));
  await folder.sync().finally(() => folder.close());
  const id = given ?? idOf(fresh);
  await control.append(({ dataKeys }) => (dataKeys?.at(-1) === id ? [] : [{ kind: 'key.encrypt', id }]), { by });
  return { key: id, file: given ? null : file };
}
