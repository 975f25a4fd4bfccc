import { readFileSync } from 'node:fs';
import { KernelError, openDevice } from 'warpstep';

export const device = openDevice();
export const isOnGpu = device.kind === 'cuda';

export const createRange = (length) => Array.from({ length }, (_, index) => index);
/** Returns the GPU, or else one simulator for each of a few seeds. WARPSTEP_PROGRAMS sets how many. */
export const getSeededDevices = () =>
  isOnGpu
    ? [device]
    : createRange(Number(process.env.WARPSTEP_PROGRAMS ?? 2)).map((seed) => openDevice('sim', { seed }));
export const computeSum = (values) => values.reduce((a, b) => a + b, typeof values[0] === 'bigint' ? 0n : 0);

/** Returns the KernelError that `launch` rejects with, and in `source` the text from its position on. */
export async function catchKernelError(launch) {
  const error = await launch.then(
    () => new Error('The launch did not fail.'),
    (caught) => caught,
  );
  if (!(error instanceof KernelError)) throw error;
  const line = readFileSync(error.file, 'utf8').split('\n')[error.line - 1];
  return Object.assign(error, { source: line.slice(error.column - 1) });
}
