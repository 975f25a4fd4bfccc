// The entry point `warpstep/sparse`: sparse matrices, graph algorithms and a linear solver.
export { findConnectedComponents } from './connected-components.js';
export {
  createCsrMatrix,
  uploadMatrix,
  type AnyCsrMatrix,
  type CsrMatrix,
  type DeviceCsrMatrix,
  type MatrixSize,
  type Triplet,
} from './csr-matrix.js';
export { MatrixMarketError, parseMatrixMarket, readMatrixMarket } from './matrix-market.js';
export { findHopCounts, findShortestPaths } from './shortest-paths.js';
export {
  ConvergenceError,
  solveConjugateGradient,
  type Solution,
  type SolverOptions,
} from './solver/conjugate-gradient.js';
export type { GraphOptions } from './vertex-values.js';
