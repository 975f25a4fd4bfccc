// Bundles the trace page, with its style and libraries, into one HTML template.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { ROOT } from './layout.js';

const PAGE_DIRECTORY = join(ROOT, 'src/trace/page');

function bundleEntry(name) {
  const options = { bundle: true, minify: true, write: false, metafile: true, absWorkingDir: ROOT };
  const { outputFiles, metafile } = buildSync({ ...options, entryPoints: [join(PAGE_DIRECTORY, name)] });
  const [{ inputs }] = Object.values(metafile.outputs);
  return { text: outputFiles[0].text, inputs: Object.keys(inputs) };
}

/** Returns the licence of each package in `inputs` as a comment. The licences require their text in every copy. */
function formatLicences(inputs) {
  const directories = new Set(inputs.flatMap((path) => /^.*node_modules\/[^/]+/.exec(path) ?? []));
  const readLicence = (directory) => readFileSync(join(ROOT, directory, 'LICENSE'), 'utf8');
  return [...directories]
    .map((directory) => `/* ${directory.split('/').at(-1)}\n${readLicence(directory)}*/\n`)
    .join('');
}

export function bundlePage(outputPath) {
  const [script, style] = [bundleEntry('main.ts'), bundleEntry('style.css')];
  const head = `<style>${style.text}</style><script>${formatLicences(script.inputs)}${script.text}</script></head>`;
  writeFileSync(
    outputPath,
    readFileSync(join(PAGE_DIRECTORY, 'index.html'), 'utf8').replace('</head>', () => head),
  );
}
