// The public tracing API.
export type {
  BarrierMeeting,
  LaunchFailure,
  LaunchTrace,
  LineShare,
  TraceEvent,
  TracedWarp,
} from './model.js';
export { captureTrace, type TraceOptions } from './session.js';
export type { Trace } from './trace.js';
