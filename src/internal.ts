// What the commands and the tests need from inside the library, which the build bundles into one file.
export * from './compiler/internal.js';
export * as probes from './lang/prelude/probes.js';
export * from './ptx/index.js';
export * from './runtime/internal.js';
export * from './sim/internal.js';
export * from './trace/internal.js';
