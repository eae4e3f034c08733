import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { readJson, writeJson } from './files.js';
import { markOf } from './processes.js';

const Addresses = z.object({
  type: z.literal('addresses'),
  version: z.literal(1),
  pid: z.int(),
  began: z.string().optional(),
  temporal: z.string(),
  ui: z.string().optional(),
  gateway: z.string().optional(),
});

/** Where a running `up` listens. After a crash the file stays, and names where it listened last. */
export type Addresses = Omit<z.infer<typeof Addresses>, 'type' | 'version'>;

const fileIn = (home: string): string => join(home, 'addresses.json');

export function readAddresses(home: string): Addresses | undefined {
  return existsSync(fileIn(home)) ? readJson(fileIn(home), Addresses) : undefined;
}

export function writeAddresses(home: string, addresses: Addresses): void {
  writeJson(
    fileIn(home),
    { type: 'addresses', version: 1, began: markOf(addresses.pid)?.began, ...addresses },
    { mode: 0o644 },
  );
}

export function forgetAddresses(home: string): void {
  rmSync(fileIn(home), { force: true });
}

/** The addresses of this home's `up`, while it runs. */
export function runningUp(home: string): Addresses | undefined {
  const addresses = readAddresses(home);
  const now = addresses && markOf(addresses.pid)?.began;
  // After a reboot its number may be another program's.
  return now !== undefined && now === (addresses?.began ?? now) ? addresses : undefined;
}
