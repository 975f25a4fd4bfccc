// Generates the JavaScript that the hooks pass to the running version of Node.
import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import { needsCompiling } from '../files.js';
import type { ModuleFormat } from '../modules/module-format.js';
import { appendInlineMap, setMapSource } from '../source-map.js';
import type { EmitOptions } from '../strip-types.js';
import { FileTransform } from '../transform.js';

/** Returns the transform of `file`, or undefined if Node can run the file unchanged. */
export function openForNode(file: string): FileTransform | undefined {
  const transform = FileTransform.openScript(file);
  return transform?.tagDeviceFunctions({ defersPackages: true }) || needsCompiling(file)
    ? transform
    : undefined;
}

export function emitForNode(transform: FileTransform, format: ModuleFormat): string {
  const url = pathToFileURL(transform.file).href;
  const options = format === 'commonjs' ? getCommonJsOptions(transform.file, url) : {};
  return appendInlineMap(
    setMapSource(transform.emitCode({ ...options, target: `node${process.versions.node}` }), url),
  );
}

function getCommonJsOptions(file: string, url: string): EmitOptions {
  const define = {
    'import.meta.url': JSON.stringify(url),
    'import.meta.filename': JSON.stringify(file),
    'import.meta.dirname': JSON.stringify(dirname(file)),
  };
  return { format: 'cjs', define };
}
