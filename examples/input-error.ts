// Errors in a program's arguments or input files, which are printed as one line instead of a stack trace.

export class InputError extends Error {
  override readonly name = 'InputError';
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Runs `main` on the command-line arguments. Errors other than `InputError` are rethrown with their stack.
 */
export async function runMain(main: (args: string[]) => Promise<void>): Promise<void> {
  try {
    await main(process.argv.slice(2));
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    console.error(`error: ${error.message}`);
    process.exitCode = 2;
  }
}

/** Returns the file path in `args`, if there is one. `command` appears in the usage message. */
export function parseMatrixFileArgument(command: string, args: readonly string[]): string | undefined {
  if (args.length <= 1 && !args[0]?.startsWith('-')) return args[0];
  throw new InputError(`usage: warpstep run ${command} [file.mtx | file.mtx.gz]`);
}
