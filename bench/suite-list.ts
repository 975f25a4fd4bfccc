// The suites by name. Each is imported only by its own process, so an import error affects no other suite.
import type { Device } from 'warpstep';

export interface SuiteContext {
  readonly device: Device;
  /** Whether to compare with the simulator also at sizes where that takes minutes. */
  readonly simulate: boolean;
}

interface Suite {
  /** The program or programs in baselines/ that must be built before the suite runs. */
  readonly baseline?: string | readonly string[];
  /** Whether the suite runs on the simulator, and so needs neither a GPU nor nvcc. */
  readonly isSimulated?: boolean;
  /** Overrides the default timeout of the suite's process. */
  readonly timeoutSeconds?: number;
  loadSuite(): Promise<(context: SuiteContext) => Promise<void>>;
}

export const SUITES: Readonly<Record<string, Suite>> = {
  machine: { loadSuite: async () => (await import('./suites/machine.js')).runMachineSuite },
  barrier: {
    baseline: 'barrier',
    loadSuite: async () => (await import('./suites/barrier.js')).runBarrierSuite,
  },
  jacobi: { baseline: 'jacobi', loadSuite: async () => (await import('./suites/jacobi.js')).runJacobiSuite },
  'jacobi-forms': {
    baseline: 'jacobi-forms',
    loadSuite: async () => (await import('./suites/jacobi-forms.js')).runJacobiFormsSuite,
  },
  stencil: {
    baseline: 'stencil',
    loadSuite: async () => (await import('./suites/stencil.js')).runStencilSuite,
  },
  search: {
    baseline: 'search',
    loadSuite: async () => (await import('./suites/sparse/search.js')).runSearchSuite,
  },
  components: {
    baseline: 'components',
    loadSuite: async () => (await import('./suites/sparse/components.js')).runComponentsSuite,
  },
  paths: {
    baseline: 'shortest-paths',
    loadSuite: async () => (await import('./suites/sparse/shortest-paths.js')).runShortestPathsSuite,
  },
  cg: {
    baseline: 'conjugate-gradient',
    loadSuite: async () => (await import('./suites/sparse/conjugate-gradient.js')).runConjugateGradientSuite,
  },
  algorithms: {
    baseline: ['algorithms/sort-32', 'algorithms/sort-64', 'algorithms/single-pass'],
    loadSuite: async () => (await import('./algorithms/suite.js')).runAlgorithmsSuite,
  },
  kernels: {
    baseline: 'kernels',
    loadSuite: async () => (await import('./suites/kernels.js')).runKernelsSuite,
  },
  corpus: { loadSuite: async () => (await import('./suites/corpus.js')).runCorpusSuite },
  numbers: { loadSuite: async () => (await import('./suites/numbers.js')).runNumbersSuite },
  elementwise: {
    loadSuite: async () => (await import('./suites/streaming/elementwise.js')).runElementwiseSuite,
  },
  histogram: {
    baseline: 'histogram',
    loadSuite: async () => (await import('./suites/streaming/histogram.js')).runHistogramSuite,
  },
  matrix: { loadSuite: async () => (await import('./suites/matrix.js')).runMatrixSuite },
  sleep: { loadSuite: async () => (await import('./suites/sleep.js')).runSleepSuite },
  failures: { loadSuite: async () => (await import('./suites/failures.js')).runFailuresSuite },
  trace: { loadSuite: async () => (await import('./suites/trace.js')).runTraceSuite },
  host: { loadSuite: async () => (await import('./suites/host.js')).runHostSuite },
  compilation: { loadSuite: async () => (await import('./suites/compilation.js')).runCompilationSuite },
  copies: { loadSuite: async () => (await import('./suites/copies.js')).runCopiesSuite },
  'start-up': {
    isSimulated: true,
    loadSuite: async () => (await import('./suites/start-up.js')).runStartUpSuite,
  },
  simulator: {
    isSimulated: true,
    loadSuite: async () => (await import('./suites/simulator.js')).runSimulatorSuite,
  },
  memory: { loadSuite: async () => (await import('./suites/memory.js')).runMemorySuite },
  'simulator-memory': {
    isSimulated: true,
    loadSuite: async () => (await import('./suites/memory.js')).runMemorySuite,
  },
};
