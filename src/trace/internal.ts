// The non-public exports of this directory that other directories and the tests use.
export { TraceSession } from './session.js';
export { getTraceWriter, isTraceFile } from './trace.js';
export { formatCount } from './formatting.js';
