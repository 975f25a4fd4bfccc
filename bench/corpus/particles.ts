// Particles and points, with interleaved coordinates.
import { grid, kernel, relaxed } from 'warpstep';
import type { CorpusCases } from './corpus-case.js';
import { createRandomFloats } from './inputs.js';

interface Vector {
  x: number;
  y: number;
  z: number;
}

const DIMENSIONS = 3;
const GRAVITY = -9.81;

const loadVector = (array: Float32Array, index: number): Vector => ({
  x: array[index * 3],
  y: array[index * 3 + 1],
  z: array[index * 3 + 2],
});
const subtractVectors = (a: Vector, b: Vector): Vector => ({ x: a.x - b.x, y: a.y - b.y, z: a.z - b.z });
const getSquaredLength = ({ x, y, z }: Vector): number => x * x + y * y + z * z;

const moveParticles = kernel((positions: Float32Array, velocities: Float32Array, dt: number) => {
  for (const i of grid.range(positions.length / DIMENSIONS)) {
    velocities[i * DIMENSIONS + 1] += GRAVITY * dt;
    for (let axis = 0; axis < DIMENSIONS; axis++)
      positions[i * DIMENSIONS + axis] += velocities[i * DIMENSIONS + axis] * dt;
  }
});

const reflectAtWalls = kernel(
  (positions: Float32Array, velocities: Float32Array, box: { min: number; max: number; damping: number }) => {
    for (const i of grid.range(positions.length)) {
      if (positions[i] < box.min || positions[i] > box.max) {
        positions[i] = Math.min(Math.max(positions[i], box.min), box.max);
        velocities[i] *= -box.damping;
      }
    }
  },
);

const computeGravity = kernel((positions: Float32Array, masses: Float32Array, forces: Float32Array) => {
  for (const i of grid.range(masses.length)) {
    const position = loadVector(positions, i);
    const force = { x: 0, y: 0, z: 0 };
    for (let j = 0; j < masses.length; j++) {
      if (j === i) continue;
      const offset = subtractVectors(loadVector(positions, j), position);
      const distance = Math.sqrt(getSquaredLength(offset) + 0.01);
      const strength = masses[j] / (distance * distance * distance);
      force.x += offset.x * strength;
      force.y += offset.y * strength;
      force.z += offset.z * strength;
    }
    forces.set([force.x, force.y, force.z], i * 3);
  }
});

/** Counts the particles in each cell of a unit cube with `side` cells per axis. */
const countPerCell = kernel((positions: Float32Array, counts: Int32Array, side: number) => {
  for (const i of grid.range(positions.length / 3)) {
    const { x, y, z } = loadVector(positions, i);
    const cell = (Math.floor(z * side) * side + Math.floor(y * side)) * side + Math.floor(x * side);
    relaxed.add(counts, cell, 1);
  }
});

const findNearestCentroid = kernel(
  (points: Float32Array, centroids: Float32Array, labels: Int32Array, centroidCount: number) => {
    for (const i of grid.range(labels.length)) {
      let best = 0;
      let bestDistance = Infinity;
      for (let centroid = 0; centroid < centroidCount; centroid++) {
        const distance = getSquaredLength(
          subtractVectors(loadVector(points, i), loadVector(centroids, centroid)),
        );
        if (distance < bestDistance) {
          bestDistance = distance;
          best = centroid;
        }
      }
      labels[i] = best;
    }
  },
);

/** Moves each walker along a line, with its own xorshift generator, and stores its greatest distance from the origin. */
const simulateRandomWalks = kernel((distances: Int32Array, stepCount: number) => {
  for (const i of grid.range(distances.length)) {
    let state = Math.imul(i + 1, 0x9e3779b1);
    const drawUniform = (): number => {
      state ^= state << 13;
      state ^= state >>> 17;
      state ^= state << 5;
      return (state >>> 0) / 2 ** 32;
    };
    let position = 0;
    let maxDistance = 0;
    for (let step = 0; step < stepCount; step++) {
      position += drawUniform() < 0.5 ? -1 : 1;
      maxDistance = Math.max(maxDistance, Math.abs(position));
    }
    distances[i] = maxDistance;
  }
});

/** Returns multiples of 1/256, whose squared distances are exact, so that fusion cannot change a comparison. */
function createLatticePoints(count: number, seed: number): Float32Array {
  return createRandomFloats(3 * count, seed).map((value) => Math.floor(value * 256) / 256);
}

export const PARTICLE_CASES: CorpusCases = {
  moveParticles: {
    kernel: moveParticles,
    createInput: (size) => ({
      args: [createRandomFloats(0.75 * size, 1), createRandomFloats(0.75 * size, 2), 0.01],
      count: size / 4,
    }),
  },
  reflectAtWalls: {
    kernel: reflectAtWalls,
    createInput: (count) => ({
      args: [
        createRandomFloats(count, 1),
        createRandomFloats(count, 2),
        { min: 0.1, max: 0.9, damping: 0.8 },
      ],
      count,
    }),
  },
  computeGravity: {
    kernel: computeGravity,
    createInput(size) {
      const count = 4 * Math.round(Math.sqrt(size));
      return {
        args: [createRandomFloats(3 * count, 1), createRandomFloats(count, 2), new Float32Array(3 * count)],
        count,
      };
    },
  },
  countPerCell: {
    kernel: countPerCell,
    createInput(size) {
      const side = Math.ceil(Math.cbrt(size / 32));
      return { args: [createRandomFloats(0.75 * size, 1), new Int32Array(side ** 3), side], count: size / 4 };
    },
  },
  findNearestCentroid: {
    kernel: findNearestCentroid,
    createInput: (size) => ({
      args: [createLatticePoints(size / 4, 1), createLatticePoints(16, 2), new Int32Array(size / 4), 16],
      count: size / 4,
    }),
  },
  simulateRandomWalks: {
    kernel: simulateRandomWalks,
    createInput: (size) => ({ args: [new Int32Array(size / 16), 100], count: size / 16 }),
  },
};
