// Driver errors, and the causes of those that corrupt the context.

/**
 * A call to the NVIDIA driver failed.
 * @example if (error instanceof CudaError && error.status === 702) console.error('Use shorter launches.');
 */
export class CudaError extends Error {
  override readonly name = 'CudaError';

  constructor(
    message: string,
    /** The driver's `CUresult`. */
    readonly status: number,
  ) {
    super(message);
  }
}

const KERNEL_FAULT =
  'Only external or inline PTX, or a kernel with checks off, can cause that. The simulator shows where.';
const EXTERNAL_CAUSE = 'The cause lies outside this program.';
const DISPLAY_WATCHDOG =
  'This GPU has a display watchdog, which ends any kernel that runs for more than a few seconds. ' +
  'Use shorter launches, or a GPU that drives no display.';

const [LAUNCH_TIMEOUT, LAUNCH_FAILED, UNKNOWN] = [702, 719, 999];

const STICKY_CAUSES: ReadonlyMap<number, string> = new Map([
  ...[700, 710, 714, 715, 716, 717, 718, LAUNCH_FAILED, 721].map((status) => [status, KERNEL_FAULT] as const),
  ...[226, 810, 911, UNKNOWN].map((status) => [status, EXTERNAL_CAUSE] as const),
  ...[214, 220].map((status) => [status, 'The hardware reported an uncorrectable error.'] as const),
  [LAUNCH_TIMEOUT, "A kernel exceeded the system's time limit. Use shorter launches."],
]);

/** Whether the driver fails every later call in this process once it has returned `status`. */
export function isStickyStatus(status: number): boolean {
  return STICKY_CAUSES.has(status);
}

/** Explains the sticky `status`. `hasWatchdog` says whether an open GPU limits the run time of kernels. */
export function describeStickyCause(status: number, hasWatchdog: boolean): string {
  const cause = STICKY_CAUSES.get(status)!;
  if (!hasWatchdog) return cause;
  if (status === LAUNCH_TIMEOUT) return DISPLAY_WATCHDOG;
  // A watchdog that resets the GPU also shows as one of these two.
  return status === LAUNCH_FAILED || status === UNKNOWN
    ? `${DISPLAY_WATCHDOG} If no kernel ran that long: ${cause}`
    : cause;
}
