// Installs the dependencies when a clone has none, or the lock file has changed since they were installed.
import { execSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';

const stamp = 'node_modules/.countersign-lock';
const wanted = createHash('sha256').update(readFileSync('package-lock.json')).digest('hex');

if (!existsSync(stamp)) {
  if (!existsSync('node_modules/typescript')) install();
  writeFileSync(stamp, wanted);
} else if (readFileSync(stamp, 'utf8') !== wanted) {
  install();
  writeFileSync(stamp, wanted);
}

function install() {
  console.error('Installing dependencies');
  execSync('npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error', { stdio: ['ignore', 2, 2] });
}
