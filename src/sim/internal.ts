// The non-public exports of this directory that other directories and the tests use.
export { createSimulator, type Simulator } from './index.js';
export { GPU_MODELS, LIMITS, type GpuModel, type GpuName } from './machine/hardware.js';
export { replaceStatusLine } from './progress.js';
export { createSeededRandom } from './scheduler/random.js';
export { listEmitterNames } from './codegen/instructions.js';
export { listAtomicDefinitions, listInstructionDefinitions } from './semantics/table.js';
