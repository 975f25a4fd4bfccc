// Times each command on a one-line kernel on the simulator, against tsx running an empty file.
import { mkdir, mkdtempDisposable, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { BUILD_DIRECTORY } from '../cuda-baselines.js';
import { getProgramOutput } from '../program.js';
import { createComparison, reportRow } from '../report.js';
import { getMedian, takeInterleavedSamples, measureWallMilliseconds } from '../timing.js';

const TIMEOUT_SECONDS = 20;
const CLI = fileURLToPath(new URL('cli/main.js', import.meta.resolve('warpstep')));
const TSX = fileURLToPath(import.meta.resolve('tsx/cli'));

const PROGRAM = `import { grid, kernel } from 'warpstep';
export const double = kernel((x: Float32Array) => { for (const i of grid.range(x.length)) x[i] *= 2; });
await double.run(new Float32Array(1000));
`;

/** Bundles the program with esbuild and the plugin. */
const BUNDLER = `import { build } from 'esbuild';
import warpstep from 'warpstep/plugin';
const options = { bundle: true, format: 'esm', packages: 'external', write: false };
await build({ ...options, entryPoints: [process.argv[2]], plugins: [warpstep.esbuild()] });
`;

export async function runStartUpSuite(): Promise<void> {
  process.env.WARPSTEP_DEVICE = 'sim';
  // Inside the package, where 'warpstep' resolves.
  await mkdir(BUILD_DIRECTORY, { recursive: true });
  await using directory = await mkdtempDisposable(join(BUILD_DIRECTORY, 'start-up-'));
  const [source, built, empty, bundler] = ['src', 'out', 'empty.ts', 'bundle.js'].map((name) =>
    join(directory.path, name),
  );
  const program = join(source, 'double.ts');
  await mkdir(source);
  await Promise.all([writeFile(empty, ''), writeFile(program, PROGRAM), writeFile(bundler, BUNDLER)]);
  const commands: Record<string, string[]> = {
    'tsx, an empty file': [TSX, empty],
    'warpstep run': [CLI, 'run', program],
    'node --import warpstep/register': ['--import', import.meta.resolve('warpstep/register'), program],
    'warpstep build': [CLI, 'build', source, '--out-dir', built],
    'node, on what that built': [join(built, 'double.js')],
    'esbuild with the plugin': [bundler, program],
    'warpstep compile': [CLI, 'compile', program, '--out-dir', built],
    'warpstep trace': [CLI, 'trace', program, '--out', join(built, 'trace.html')],
  };
  const samples = await takeInterleavedSamples(
    Object.values(commands).map(
      (args) => () =>
        measureWallMilliseconds(() => getProgramOutput(process.execPath, args, TIMEOUT_SECONDS)),
    ),
  );
  const times = samples.map(getMedian);
  for (const [i, command] of Object.keys(commands).entries())
    reportRow('Start-up: wall ms (ratio to tsx)', { command, time: createComparison(times[i], times[0]) });
}
