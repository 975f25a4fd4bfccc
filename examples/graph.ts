// Graphs for the examples: read from a Matrix Market file, or generated.
import {
  createCsrMatrix,
  MatrixMarketError,
  readMatrixMarket,
  type CsrMatrix,
  type Triplet,
} from 'warpstep/sparse';
import { InputError } from './input-error.js';
import { createSeededRandom } from './random.js';

const OPEN_STREET_FRACTION = 0.75;
const MAX_STREET_LENGTH = 9;

/** An adjacency matrix: the entry in row v and column w is an edge from v to w, and its value is the edge's length. */
export type Graph = CsrMatrix;

/** Reads the Matrix Market file at `path`, and throws an `InputError` unless it holds a graph. */
export function readGraph(path: string): Graph {
  try {
    const graph = readMatrixMarket(path);
    const { rows, columns } = graph;
    if (rows === columns && rows > 0) return graph;
    throw new InputError(`${path}: a graph needs a square matrix of 1 x 1 or more, not ${rows} x ${columns}`);
  } catch (error) {
    throw error instanceof MatrixMarketError ? new InputError(error.message, { cause: error }) : error;
  }
}

/** Returns a grid of `side` x `side` junctions, with a random subset of the two-way streets between them. */
export function createStreetGrid(side: number): Graph {
  const junctionCount = side * side;
  const [random, randomLength] = [createSeededRandom(side), createSeededRandom(side + 1)];
  const streets: Triplet[] = [];
  const addStreet = (from: number, to: number): void => {
    const length = 1 + Math.floor(MAX_STREET_LENGTH * randomLength());
    streets.push([from, to, length], [to, from, length]);
  };
  for (let vertex = 0; vertex < junctionCount; vertex++) {
    // The top row is always connected, so that the corner where a search starts is never isolated.
    const eastIsOpen = vertex < side || random() < OPEN_STREET_FRACTION;
    const southIsOpen = random() < OPEN_STREET_FRACTION;
    if (eastIsOpen && (vertex + 1) % side !== 0) addStreet(vertex, vertex + 1);
    if (southIsOpen && vertex + side < junctionCount) addStreet(vertex, vertex + side);
  }
  return createCsrMatrix(streets, { rows: junctionCount });
}

/** Edge i joins `from[i]` and `to[i]`. */
export interface Edges {
  readonly from: Int32Array;
  readonly to: Int32Array;
}

/** Returns each pair of adjacent vertices once, ignoring edge direction and duplicate edges. */
export function getUndirectedEdges({ rows, offsets, columnIndices }: Graph): Edges {
  const keys = new Float64Array(columnIndices.length);
  for (let vertex = 0; vertex < rows; vertex++) {
    for (let edge = offsets[vertex]; edge < offsets[vertex + 1]; edge++) {
      keys[edge] = Math.min(vertex, columnIndices[edge]) * rows + Math.max(vertex, columnIndices[edge]);
    }
  }
  const distinct = keys.toSorted().filter((key, edge, sorted) => key !== sorted[edge - 1]);
  return {
    from: Int32Array.from(distinct, (key) => Math.floor(key / rows)),
    to: Int32Array.from(distinct, (key) => key % rows),
  };
}
