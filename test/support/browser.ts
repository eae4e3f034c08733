import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe } from '@jest/globals';
import { chromium } from 'playwright-core';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];
const MAC_APPS = ['Chromium', 'Google Chrome'].map((name) => `/Applications/${name}.app/Contents/MacOS/${name}`);
const MISSING = 'no Chromium was found: install it, or name its program in CHROMIUM_BIN';

/** They keep the browser from calling anything but the page under test. */
const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

const onPath = (process.env.PATH ?? '').split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)));
const executablePath = process.env.CHROMIUM_BIN || [...onPath, ...MAC_APPS].find((path) => existsSync(path));

/** A `describe` for tests that need a browser. Without one they are skipped, except in CI, where they fail. */
export function describeInBrowser(name: string, tests: () => void): void {
  if (executablePath || process.env.CI) return describe(name, tests);
  process.stderr.write(`Skipping "${name}": ${MISSING}.\n`);
  describe.skip(name, tests);
}

/** Starts headless Chromium with an empty profile. Call it within `describeInBrowser`, and close it afterwards. */
export async function openBrowser() {
  if (!executablePath) throw new Error(MISSING);
  return chromium.launch({ executablePath, args: FLAGS });
}
