// Compiles TypeScript to JavaScript with esbuild, using the tsconfig.json that applies to the file.
import { createRequire } from 'node:module';
import { extname } from 'node:path';
import type * as Esbuild from 'esbuild';
import { createSyntaxError } from './errors.js';
import { compileWithCache } from './output-cache.js';
import type { Output } from './source-map.js';
import { getCompilerOptions } from './modules/tsconfig.js';

export type EmitOptions = Pick<Esbuild.TransformOptions, 'format' | 'target' | 'define' | 'jsx'>;

/**
 * Compiles `code`, which is `text`, the content of `file`, after any edits. If `code` has an inline source map, the
 * result's map is composed with it.
 */
export function stripTypes(file: string, text: string, code: string, options: EmitOptions): Output {
  const settings: Esbuild.TransformOptions = {
    ...options,
    loader: extname(file).replace(/^\.[cm]?/, '') as Esbuild.Loader,
    sourcefile: file,
    sourcemap: 'external',
    platform: 'node',
    charset: 'utf8',
    tsconfigRaw: JSON.stringify({ compilerOptions: getCompilerOptions(file) }),
  };
  const require = createRequire(import.meta.url);
  const { version } = require('esbuild/package.json') as { version: string };
  try {
    // esbuild is loaded on first use, since most threads that install the hooks compile nothing.
    return compileWithCache(file, JSON.stringify([version, settings]) + code, () =>
      (require('esbuild') as typeof Esbuild).transformSync(code, settings),
    );
  } catch (error) {
    const message = (error as Partial<Esbuild.TransformFailure>).errors?.[0];
    if (!message?.location) throw error;
    // esbuild counts columns in bytes, from 0.
    const { line, lineText, column: bytes } = message.location;
    const column = Buffer.from(lineText).toString('utf8', 0, bytes).length + 1;
    throw createSyntaxError(message.text, { file, line, column }, text);
  }
}
