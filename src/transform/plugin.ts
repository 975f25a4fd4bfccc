// `warpstep/plugin`: the transform for Vite, Vitest, esbuild and Rollup.
import { createUnplugin, type SourceMapCompact, type UnpluginInstance } from 'unplugin';
import { SCRIPT_FILE } from './files.js';
import { setMapSource } from './source-map.js';
import { FileTransform } from './transform.js';

/**
 * The bundler plugin. List it before any plugin that compiles TypeScript.
 * @example
 * import warpstep from 'warpstep/plugin';
 * export default defineConfig({ plugins: [warpstep.vite()] });
 */
const warpstep: UnpluginInstance<undefined, false> = createUnplugin(() => ({
  name: 'warpstep',
  enforce: 'pre',
  // This uses `load` because another plugin may already have stripped the types from the input of `transform`.
  load: {
    filter: { id: SCRIPT_FILE },
    handler(file) {
      const transform = FileTransform.openScript(file);
      if (!transform?.tagDeviceFunctions()) return undefined;
      for (const typeFile of transform.typeFiles) this.addWatchFile(typeFile);
      const { code, map } = setMapSource(transform.emitCode({ jsx: 'preserve' }), file, transform.text);
      return { code, map: JSON.parse(map) as SourceMapCompact };
    },
  },
}));

export default warpstep;
