import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);

/** How Countersign introduces itself to another program. */
export function product(): { name: string; version: string } {
  // The package's own entry is at one depth, whether this file runs from its source or from the build.
  const { name, version } = createRequire(require.resolve('countersign'))('../../package.json') as ReturnType<
    typeof product
  >;
  return { name, version };
}
