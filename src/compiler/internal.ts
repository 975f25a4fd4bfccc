// The non-public exports of this directory that other directories and the tests use.
export { printKernel } from './ir/printer.js';
export { verifyKernel } from './ir/verifier.js';
export { flattenInstructions, rewriteBodies } from './ir/walk.js';
export { CANONICALIZATION_PASSES, OPTIMIZATION_PASSES, stageChannel } from './passes/pipeline.js';
