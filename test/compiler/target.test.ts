// A kernel's header asks for the oldest PTX version and GPU for which ptxas accepts its inline PTX.
import { spawnSync } from 'node:child_process';
import { mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { kernel, ptx } from 'warpstep';
import { REGISTER_DECLARATIONS, SAMPLES } from './target-samples.js';

// This file runs ptxas itself, and not every sample exists on every GPU for which the suite assembles.
vi.stubEnv('WARPSTEP_KEEP_PTX', '');

const VERSIONS = '6.0 6.1 6.2 6.3 6.4 6.5 7.0 7.1 7.2 7.3 7.4 7.5 7.6 7.7 7.8 8.0 8.1 8.2 8.3 8.4'.split(' ');
const GPUS = [70, 72, 75, 80, 86, 89, 90];
/** The PTX ISA dates `nanosleep` to 6.3, although ptxas accepts it in 6.2. */
const STRICTER_THAN_PTXAS = ['nanosleep.u32 1;'];

function getHeader(text) {
  const [, version, sm] = kernel(() => ptx('void', 'volatile')`${text}`)
    .with({ blocks: 1, threadsPerBlock: 1 })
    .ptx()
    .match(/^\.version (\S+)\n\.target sm_(\d+)/);
  return { version, sm: Number(sm) };
}

/** Returns those of `samples` that ptxas rejects under the header. */
function findRejectedSamples(samples, { version, sm }) {
  using directory = mkdtempDisposableSync(join(tmpdir(), 'warpstep-target-'));
  const lines = samples.map((sample) => `{ ${sample} }`);
  const opening = `.version ${version} .target sm_${sm} .address_size 64 .entry sample() { ${REGISTER_DECLARATIONS}`;
  writeFileSync(join(directory.path, 'in.ptx'), [opening, ...lines, '}'].join('\n'));
  const { stderr, status } = spawnSync('ptxas', ['-arch=sm_90', '-O0', 'in.ptx'], {
    cwd: directory.path,
    encoding: 'utf8',
  });
  const rejected = samples.filter((_, index) => stderr.includes(`line ${index + 2}; error`));
  // A failure that names no sample concerns the header itself.
  return status !== 0 && rejected.length === 0 ? samples : rejected;
}

test.each([
  ['cvt.rn.satfinite.e4m3x2.f32 h, f, f;', '8.1', 89],
  ['ld.global.L2::128B.b32 r, [a];', '7.4', 75],
  ['ld.L2::256B.global.b32 r, [a];', '7.4', 80],
  ['mov.b32 r, 0; // mapa.u64 a, a, r;', '6.0', 70],
  ['/* redux.sync.add.u32 r, %clusterid.x, -1; */ mov.b32 r, 0;', '6.0', 70],
  ['mapa: mov.b32 elect.x, 0;', '6.0', 70],
  ['/* comment */ @p elect.sync r|p, -1;', '8.0', 90],
])('%s needs PTX %s and sm_%d', (text, version, sm) => expect(getHeader(text)).toEqual({ version, sm }));

test('a kernel with a timeout asks for the version that has activemask', () => {
  const text = kernel(() => {})
    .with({ blocks: 1, threadsPerBlock: 1, timeoutMs: 1 })
    .ptx();
  expect(text).toMatch(/^\.version 6\.2\n[^]*activemask/);
});

describe.skipIf(spawnSync('ptxas', ['--version']).status !== 0 && !process.env.CI)(
  'ptxas (skipped where it is not installed)',
  () => {
    const groups = [...Map.groupBy(SAMPLES, (sample) => JSON.stringify(getHeader(sample)))];

    test.each(groups)(
      'accepts the samples that ask for %s, and rejects them with less',
      (header, samples) => {
        const { version, sm } = JSON.parse(header);
        const [olderVersion, olderSm] = [VERSIONS[VERSIONS.indexOf(version) - 1], GPUS[GPUS.indexOf(sm) - 1]];
        expect(findRejectedSamples(samples, { version, sm })).toEqual([]);
        if (olderSm) expect(findRejectedSamples(samples, { version, sm: olderSm })).toEqual(samples);
        const exact = samples.filter((sample) => !STRICTER_THAN_PTXAS.includes(sample));
        if (olderVersion) expect(findRejectedSamples(exact, { version: olderVersion, sm })).toEqual(exact);
      },
    );
  },
);
