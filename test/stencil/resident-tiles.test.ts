// Fields of a few tiles, which stay in registers between passes, and threads with more than 32 cells.
import { expect, test } from 'vitest';
import { openDevice } from 'warpstep';
import { createStencil } from 'warpstep/algorithms';
import { runStencilOnHost } from '../../examples/stencils/reference.js';
import { device, isOnGpu } from '../helpers.js';

/** One wrong or stale neighbour changes the result. */
function hashNeighbours(at) {
  'use gpu';
  return (Math.imul(at(-1, 1), 31) + Math.imul(at(1, -1), 17) + (at(0, 0) >> 3)) | 0;
}

const SMALL_TILING = { cellsPerThread: [2, 4], threadsPerBlock: [8, 6], depth: 2 };
const LARGE_TILING = { cellsPerThread: [9, 4], threadsPerBlock: [2, 6], depth: 3 };

test.each([
  ['fixed', [27, 40], SMALL_TILING, undefined],
  ['clamp', [26, 36], SMALL_TILING, undefined],
  ['periodic', [21, 28], SMALL_TILING, undefined],
  ['fixed', [29, 40], LARGE_TILING, undefined],
  ['clamp', [26, 36], SMALL_TILING, 3],
])('%s edges, shape %j, tiling %j, %s resident blocks', async (boundary, shape, tiling, residentBlocks) => {
  const definition = { radius: 1, boundary, update: hashNeighbours };
  const runDevice = isOnGpu ? device : openDevice('sim', { seed: 1, residentBlocks });
  // The result of the first run needs a copy from the spare buffer, and the second ends with a partial pass.
  for (const maxRounds of [5 * tiling.depth, 3 * tiling.depth + 1]) {
    const field = Int32Array.from({ length: shape[0] * shape[1] }, (_, index) =>
      Math.imul(index, 0x9e3779b1),
    );
    const expected = field.slice();
    runStencilOnHost(definition, expected, { shape, maxRounds });
    await createStencil(definition).run(field, { shape, maxRounds, tiling, device: runDevice });
    expect(field).toEqual(expected);
  }
});
