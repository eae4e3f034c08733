import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

/** The folder of an installation: the one given, else `COUNTERSIGN_HOME`, else `~/.countersign`. */
export function locateHome(given?: string): string {
  return resolve(given ?? (process.env.COUNTERSIGN_HOME || join(homedir(), '.countersign')));
}

export function configPath(home: string): string {
  return join(home, 'countersign.yaml');
}
