// Formats a request as a `warpstep check` command, quoted for a POSIX shell.
import { toFlag, type Request } from './options.js';

/** The extensions of the files that nvcc builds into a program. */
export const NVCC_INPUT = /\.(?:cu|c|cc|cpp|cxx|o|a)$/i;

export function formatCommandLine({ file, moreSources, args, options }: Request): string {
  const flags = Object.entries(options).flatMap(([option, given]: [string, string | string[] | true]) =>
    [given].flat().flatMap((value) => (value === true ? [toFlag(option)] : [toFlag(option), value])),
  );
  const files = [file, ...moreSources].map((name) => name.replace(/^-/, './-'));
  const separator = args.some((arg) => arg.startsWith('-') || NVCC_INPUT.test(arg)) ? ['--'] : [];
  return ['warpstep', 'check', ...files, ...flags, ...separator, ...args]
    .map((word) => (/^[\w./,:+@-][\w./,:+@=-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(' ');
}
