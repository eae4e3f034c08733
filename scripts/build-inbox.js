// Bundles the managers' page into dist/, with the licences of the packages that it takes in.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

const source = 'gateway/inbox/page';
const outdir = `dist/${source}`;

const { metafile } = await build({
  entryPoints: [
    ...['app.tsx', 'index.html', 'icon.svg'].map((file) => `${source}/${file}`),
    { in: `${source}/styles/index.css`, out: 'app' },
  ],
  loader: { '.html': 'copy', '.svg': 'copy' },
  outdir,
  bundle: true,
  minify: true,
  format: 'esm',
  target: ['chrome137', 'firefox129', 'safari17'],
  metafile: true,
  logLevel: 'warning',
});

const packages = Object.keys(metafile.inputs).flatMap(
  (file) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? [],
);
const licences = [...new Set(packages)].map((folder) => {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `${folder.split('node_modules/').at(-1)}\n\n${readFileSync(`${folder}/${file}`, 'utf8')}`;
});
writeFileSync(`${outdir}/licences.txt`, licences.join('\n\n'));
