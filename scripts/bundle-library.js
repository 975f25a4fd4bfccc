// Bundles the library into one file, because Node takes longer to resolve and open many modules than to evaluate them.
// It uses Rollup: esbuild renames classes, and turns `const` into `var`, which V8 cannot constant-fold in hot loops.
import { realpathSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { rollup } from 'rollup';

/** Bundles `entries`, which are paths in `dir`, into files at its top level. Returns the paths of all modules read. */
async function bundleEntries(dir, entries, options) {
  // The transform and the CLI also import abi/, which stays external so that each error class has one definition.
  const abiDirectory = join(dir, 'abi/');
  await using bundle = await rollup({
    input: entries,
    external: (id, _importer, isResolved) => (isResolved ? id.startsWith(abiDirectory) : !id.startsWith('.')),
    makeAbsoluteExternalsRelative: true,
    // The front end's syntax modules are mutually recursive, like the grammar.
    onLog: (level, log, printLog) => log.code === 'CIRCULAR_DEPENDENCY' || printLog(level, log),
    ...options,
  });
  await bundle.write({ dir, chunkFileNames: 'library-[hash].js' });
  return bundle.watchFiles;
}

export async function bundleLibrary(outputDirectory) {
  const dir = realpathSync(outputDirectory);
  const entries = ['index.js', 'internal.js'].map((name) => join(dir, name));
  const worker = join(dir, 'merge-worker.js');
  const inputs = [
    ...(await bundleEntries(dir, [worker])),
    ...(await bundleEntries(dir, entries, { treeshake: false })),
  ];
  for (const input of inputs.filter((path) => path !== worker && !entries.includes(path)))
    for (const path of [input, `${input}.map`]) rmSync(path, { force: true });
}
