// A pass over three axes in which a tile is one plane thick, and streams along the first axis through a pipeline with one
// stage for each round. A stage keeps the last `2 * radius` planes of its input: the cells that a thread publishes in a
// ring in shared memory, and the others in registers. In each step it receives one more plane, and passes on the next
// round's values of the one in the middle.
import { block, blockIdx, gridDim, type i32 } from 'warpstep';
import type { Pass } from '../pass.js';
import { shiftVotes } from '../votes.js';
import { getPlaneIndex } from './stream-stage.js';
import {
  assignElements,
  loadElements,
  publishElements,
  readExchangeBuffer,
  storeElements,
} from './tile-memory.js';
import { parseContext, type TileProgram } from './tile-program.js';

/** The planes that a tile stores. */
interface Segment {
  readonly start: i32;
  readonly length: i32;
}

function locateSegment({ tileGrid }: TileProgram, { shape, window }: Pass, segmentIndex: i32): Segment {
  'use gpu';
  const first = Math.imul(segmentIndex, tileGrid.segmentLength);
  const start = Math.max(first, window?.startRow ?? 0);
  const length = Math.min(
    (tileGrid.segmentLength - start + first) | 0,
    ((window?.endRow ?? shape[0]) - start) | 0,
  );
  return { start, length: Math.max(length, 0) };
}

/** Streams the tile at `tileIndex` through a segment for `roundCount` rounds, and returns this thread's votes. */
function streamTile(
  program: TileProgram,
  pass: Pass,
  tileIndex: i32,
  { start, length }: Segment,
  roundCount: i32,
): i32 {
  'use gpu';
  const { rule, layout } = program;
  const { radius } = rule;
  const ringLength = 2 * radius;
  const context = program.describeCells([tileIndex]);
  const { ownedMask } = parseContext(layout, context);
  const loadPositions = program.listLoadPositions([tileIndex]);
  const storePositions = program.listStorePositions([tileIndex]);
  const ownOffsets = layout.sharedWrites.map(({ offset }) => offset);
  const moveToPlane = (positions: i32[], offset: i32): i32[] => {
    const distance = getPlaneIndex(rule, pass.shape, start, offset) >> Math.log2(layout.vectorLength);
    return positions.map((position) => (position + distance) | 0);
  };
  const halo = Math.min(Math.max(roundCount, 0), layout.stageCount) * radius;
  const prefetched = loadElements(program, pass.sources, moveToPlane(loadPositions, -halo));
  // Each has the planes of one stage, oldest first. No stage reads the initial values.
  const queues = Array.from({ length: layout.stageCount }, () =>
    Array.from({ length: ringLength }, () => prefetched).flat(),
  );
  let votes = 0;
  for (let step = 0; step >>> 0 < (length + 2 * halo) >>> 0; step = (step + 1) | 0) {
    const elements = prefetched.slice();
    assignElements(
      prefetched,
      loadElements(program, pass.sources, moveToPlane(loadPositions, (step + 1 - halo) | 0)),
    );
    const ringSlots = Array.from(
      { length: ringLength },
      (_, position) => (((step + position) >>> 0) % ringLength) | 0,
    );
    queues.map((queue, stage) => {
      if (stage >= roundCount || step >>> 0 < stage * ringLength) return;
      const bufferIndices = ringSlots.map((slot) => stage * ringLength + slot);
      const planes = queue.concat(elements);
      if (step >>> 0 >= (stage + 1) * ringLength) {
        const location = [start, length, (step - halo - (stage + 1) * radius) | 0];
        const published = bufferIndices.flatMap((index) => readExchangeBuffer(program, index, ownOffsets));
        const received = readExchangeBuffer(program, bufferIndices[radius], layout.sharedReads);
        const results = program.computeRound(location, context, planes, received, published);
        votes |= shiftVotes(results[0] as i32, stage);
        assignElements(elements, results.slice(1));
      }
      // Other threads read only the middle plane, so the newest can replace the oldest without a barrier.
      publishElements(program, bufferIndices[0], planes.slice(queue.length));
      assignElements(queue, planes.slice(elements.length));
    });
    if (step >>> 0 >= 2 * halo)
      storeElements(
        program,
        pass.targets,
        moveToPlane(storePositions, (step - 2 * halo) | 0),
        ownedMask,
        elements,
      );
    block.sync();
  }
  return votes;
}

/** Runs this block's tiles of `pass` for `roundCount` rounds, and returns this thread's votes. */
export function runStreamedPass(program: TileProgram, pass: Pass, roundCount: i32): i32 {
  'use gpu';
  const tileCount = Math.max(program.tileCount, 1);
  const totalCount = Math.imul(tileCount, program.tileGrid.segmentCount);
  let votes = 0;
  for (let index = blockIdx.x; index < totalCount; index = (index + gridDim.x) | 0) {
    const segment = locateSegment(program, pass, Math.floor(index / tileCount));
    votes |= streamTile(program, pass, index % tileCount, segment, roundCount);
  }
  return votes;
}
