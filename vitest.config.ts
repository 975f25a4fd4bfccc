import { defineConfig, type TestProjectInlineConfiguration } from 'vitest/config';
import warpstep from 'warpstep/plugin';

const ALL_TESTS = 'test/**/*.test.ts';
const PTXAS_TEST = 'test/ptxas.test.ts';
/** These tests use no GPU, so the GPU run excludes them. */
const HOST_ONLY_TESTS = 'test/{integration,transform,docs,sim,checker,cuda,cudart,ptx}/**';
/**
 * These tests inspect or change process-wide state, so each file gets a new process and a new default device. All other
 * files share worker processes, in which V8 has already optimized the compiler and the simulator.
 */
const ISOLATED_TESTS = 'test/{cuda,runtime,trace}/**/*.test.ts';

type TestOptions = TestProjectInlineConfiguration['test'];

function createProject(device: 'sim' | 'cuda', options: TestOptions): TestProjectInlineConfiguration {
  return {
    plugins: [warpstep.vite()],
    test: {
      env: { WARPSTEP_DEVICE: device, WARPSTEP_VERIFY_IR: '1' },
      testTimeout: 60_000,
      server: { deps: { external: [/\/dist\//] } },
      sequence: { groupOrder: 1 },
      ...options,
    },
  };
}

const gpuOptions = {
  globalSetup: 'test/require-gpu.ts',
  // Processes on one GPU are time-sliced, which would distort the tests of aborts and streams.
  fileParallelism: false,
  projects: [
    createProject('cuda', { name: 'gpu', include: [ALL_TESTS], exclude: [PTXAS_TEST, HOST_ONLY_TESTS] }),
  ],
};

const simulatorOptions = {
  globalSetup: 'test/ptx-directory.ts',
  // The default leaves one core idle.
  maxWorkers: '100%',
  projects: [
    createProject('sim', { name: 'sim-isolated', include: [ISOLATED_TESTS] }),
    createProject('sim', {
      name: 'sim',
      include: [ALL_TESTS],
      exclude: [PTXAS_TEST, ISOLATED_TESTS],
      isolate: false,
      setupFiles: 'test/reset-worker.ts',
    }),
    createProject('sim', {
      name: 'ptxas',
      include: [PTXAS_TEST],
      sequence: { groupOrder: 2 },
    }),
  ],
};

export default defineConfig(({ mode }) => ({ test: mode === 'gpu' ? gpuOptions : simulatorOptions }));
