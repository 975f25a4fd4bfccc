// Stencils on 2-D and 3-D fields.
import { grid, kernel, type f32, type i32 } from 'warpstep';
import type { CorpusCases, CorpusInput } from './corpus-case.js';
import { createRandomFloats, fillWithIntegers, getRectangle } from './inputs.js';

interface Extent {
  nx: number;
  ny: number;
  nz: number;
}

function toCoordinates(index: number, { nx, ny }: Extent): { x: number; y: number; z: number } {
  return { x: index % nx, y: Math.floor(index / nx) % ny, z: Math.floor(index / (nx * ny)) };
}

function toIndex(x: number, y: number, z: number, { nx, ny }: Extent): number {
  return (z * ny + y) * nx + x;
}

const diffuseHeat = kernel((input: Float32Array, output: Float32Array, extent: Extent, rate: number) => {
  for (const i of grid.range(input.length)) {
    const { x, y, z } = toCoordinates(i, extent);
    if (x < 1 || y < 1 || z < 1 || x >= extent.nx - 1 || y >= extent.ny - 1 || z >= extent.nz - 1) {
      output[i] = input[i];
      continue;
    }
    const getCell = (dx: number, dy: number, dz: number): number =>
      input[toIndex(x + dx, y + dy, z + dz, extent)];
    const sum =
      getCell(-1, 0, 0) +
      getCell(1, 0, 0) +
      getCell(0, -1, 0) +
      getCell(0, 1, 0) +
      getCell(0, 0, -1) +
      getCell(0, 0, 1);
    output[i] = input[i] + rate * (sum - 6 * input[i]);
  }
});

/** `velocity` holds x, y and z for each cell of a periodic cube of side `n`. */
const computeDivergence = kernel((velocity: Float32Array, output: Float32Array, n: i32) => {
  const getComponent = (x: i32, y: i32, z: i32, axis: i32): f32 =>
    velocity[((((z + n) % n) * n + ((y + n) % n)) * n + ((x + n) % n)) * 3 + axis];
  for (const i of grid.range(n * n * n)) {
    const x = i % n;
    const y = ((i / n) | 0) % n;
    const z = (i / (n * n)) | 0;
    const dx = getComponent(x + 1, y, z, 0) - getComponent(x - 1, y, z, 0);
    const dy = getComponent(x, y + 1, z, 1) - getComponent(x, y - 1, z, 1);
    const dz = getComponent(x, y, z + 1, 2) - getComponent(x, y, z - 1, 2);
    output[i] = (dx + dy + dz) / 2;
  }
});

const projectMaximum = kernel((volume: Float32Array, image: Float32Array, extent: Extent) => {
  for (const i of grid.range(extent.nx * extent.ny)) {
    let maximum = -Infinity;
    for (let z = 0; z < extent.nz; z++) maximum = Math.max(maximum, volume[z * extent.nx * extent.ny + i]);
    image[i] = maximum;
  }
});

const stepWave = kernel(
  (previous: Float32Array, current: Float32Array, next: Float32Array, width: number, speed: f32) => {
    const height = current.length / width;
    for (const i of grid.range(current.length)) {
      const row = Math.floor(i / width);
      const column = i - row * width;
      const left = column > 0 ? current[i - 1] : 0;
      const right = column < width - 1 ? current[i + 1] : 0;
      const up = row > 0 ? current[i - width] : 0;
      const down = row < height - 1 ? current[i + width] : 0;
      next[i] = 2 * current[i] - previous[i] + speed * (left + right + up + down - 4 * current[i]);
    }
  },
);

const stepLife = kernel((cells: Uint8Array, next: Uint8Array, width: number, height: number) => {
  for (const i of grid.range(cells.length)) {
    const x = i % width;
    const y = Math.floor(i / width);
    let neighbourCount = 0;
    for (const dy of [-1, 0, 1]) {
      for (const dx of [-1, 0, 1]) {
        if (dx === 0 && dy === 0) continue;
        neighbourCount += cells[((y + dy + height) % height) * width + ((x + dx + width) % width)];
      }
    }
    next[i] = neighbourCount === 3 || (neighbourCount === 2 && cells[i] === 1) ? 1 : 0;
  }
});

function getExtent(size: number): Extent {
  const side = Math.round(Math.cbrt(size));
  return { nx: side + 2, ny: side, nz: side - 1 };
}

function createVolumeInput(size: number): CorpusInput {
  const extent = getExtent(size);
  const count = extent.nx * extent.ny * extent.nz;
  return { args: [createRandomFloats(count, 1), new Float32Array(count), { ...extent }, 0.1], count };
}

export const FIELD_CASES: CorpusCases = {
  diffuseHeat: { kernel: diffuseHeat, createInput: createVolumeInput },
  computeDivergence: {
    kernel: computeDivergence,
    createInput(size) {
      const n = getExtent(size).ny;
      return { args: [createRandomFloats(3 * n ** 3, 1), new Float32Array(n ** 3), n], count: n ** 3 };
    },
  },
  projectMaximum: {
    kernel: projectMaximum,
    createInput(size) {
      const extent = getExtent(4 * size);
      const count = extent.nx * extent.ny;
      return {
        args: [createRandomFloats(count * extent.nz, 1), new Float32Array(count), { ...extent }],
        count,
      };
    },
  },
  stepWave: {
    kernel: stepWave,
    createInput(size) {
      const { width, count } = getRectangle(size);
      return {
        args: [
          createRandomFloats(count, 1),
          createRandomFloats(count, 2),
          new Float32Array(count),
          width,
          0.25,
        ],
        count,
      };
    },
  },
  stepLife: {
    kernel: stepLife,
    createInput(size) {
      const { width, height, count } = getRectangle(size);
      return {
        args: [fillWithIntegers(new Uint8Array(count), 2, 1), new Uint8Array(count), width, height],
        count,
      };
    },
  },
};
