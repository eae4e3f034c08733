// What the receiver saw and what callers were told, as JSON lines that no kill can take back.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export function note(dir, name, entries) {
  appendFileSync(join(dir, `${name}.jsonl`), entries.map((entry) => `${JSON.stringify(entry)}\n`).join(''));
}

export function readLog(dir, name) {
  const path = join(dir, `${name}.jsonl`);
  const lines = existsSync(path) ? readFileSync(path, 'utf8').split('\n').slice(0, -1) : [];
  return lines.map((line) => JSON.parse(line));
}
