// The entry point `warpstep/algorithms`.
export type { AlgorithmOptions, CountOptions } from './arguments.js';
export { computeHistogram, type HistogramOptions } from './histogram.js';
export { mapArray, type MapOptions } from './map.js';
export { reduceByKey } from './reduce-by-key.js';
export { reduceArray, type ReduceOptions } from './reduce.js';
export { scanExclusive, scanInclusive } from './scan.js';
export { selectIf, selectUnique, type SelectOptions } from './select.js';
export { sortKeys, sortPairs, type SortOptions } from './sort/sort.js';
export { selectTopK, type TopK } from './sort/top-k.js';
export { createStencil } from './stencil/create-stencil.js';
export type * from './stencil/types.js';
