// The two zeroed buffers that each launch receives. All figures are byte offsets.

export const SLOT_BYTES = 8;

/** The start of the control buffer, in device memory: the status record. The library's scratch memory follows it. */
export const CONTROL_BUFFER = {
  /** How many threads have failed. The thread that increments it from zero writes the rest of the record. */
  failures: 0,
  /** The abort flag: nonzero once a thread has failed or the host has requested an abort. */
  stop: 4,
  site: 8,
  block: 12,
  thread: 16,
  /** Only in a kernel with a timeout or a signal: a `LAUNCH_STATE`. */
  launchState: 20,
  /** 64 bits: the number of logged lines, dropped ones included. */
  loggedLines: 24,
  values: 32,
} as const;

/** The values of `CONTROL_BUFFER.launchState`. */
export const LAUNCH_STATE = {
  notStarted: 0,
  /** One block is reading the host's abort flag, and the others wait for the outcome. */
  starting: 1,
  /** The host's abort flag was set before the launch started, so no thread runs the kernel's body. */
  canceled: 2,
  /** This or any greater value. The device stores the time of the last read of the host's abort flag here. */
  started: 3,
} as const;

/** Each scratch array starts a cache line, so that polling one does not slow accesses to the next. */
export const SCRATCH_ALIGNMENT = 128;

/**
 * The result buffer, in pinned host memory, which the host reads and writes without queueing a copy. The result's
 * slots are followed by the host's copy of the status record, and then by the log.
 */
export const RESULT_BUFFER = {
  failed: 0,
  /** One more than the index of the result's layout. */
  resultKind: 4,
  result: 8,
} as const;
