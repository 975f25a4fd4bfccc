// Register names by which Warpstep's own PTX passes hints to the simulator. On a GPU they are ordinary registers.
// The simulator ignores them in external PTX (`EntryPoint.isExternal`), where any name may occur by chance.

export const HINT_REGISTERS = {
  /** Receives `%clock` to decide when to poll the abort flag. That read does not make a loop depend on time. */
  abortClock: '%stop_clock',
  /** Receives the abort flag. A load into it is neither a data race nor a spin wait, and an `atom` into it only gives 0. */
  abortFlag: '%stop_word',
  /** Receives a load that only fills the cache. The simulator gives 0 without an access. */
  prefetchedByte: '%prefetched_byte',
  /** `mov.u64` of a `%globaltimer` deadline: the simulator suspends the lanes until then. */
  wakeAtGlobalTimer: '%wake_at_globaltimer',
  /** `mov.u64` of a `%clock64` deadline: the simulator suspends the lanes until then. */
  wakeAtClock: '%wake_at_clock64',
  /** Written at the start of a traced kernel: lanes that leave a loop wait for the rest of their warp. */
  keepLanesTogether: '%keep_lanes_together',
  /** Receives one scalar of the variables that the next breakpoint shows. */
  breakpointValue: '%breakpoint_value',
  /** Receives the index of a `debugger` statement: the simulator pauses each thread there. */
  breakpoint: '%breakpoint',
} as const;

export type SimulatorHint = keyof typeof HINT_REGISTERS;
