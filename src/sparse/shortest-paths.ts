// Hop counts and shortest paths from one vertex, by label-correcting search on a worklist.
import {
  f64,
  f64FromBits,
  f64ToBits,
  grid,
  i32,
  kernel,
  processWorklist,
  relaxed,
  u32,
  type AnyArray,
} from 'warpstep';
import { checkInteger, MAX_INT32 } from './check-arguments.js';
import type { AnyCsrMatrix, FloatArray } from './csr-matrix.js';
import { assertRowOffsets, findRow, type Adjacency } from './adjacency.js';
import { computeVertexValues, type GraphOptions } from './vertex-values.js';

/** The worklist holds an item for each vertex, and this many more for each of the first `MAX_SPARE_VERTICES`. */
const SPARE_ITEMS_PER_VERTEX = 3;
const MAX_SPARE_VERTICES = 2 ** 16;
/** Items wait if their distance exceeds the lowest by this many mean weights, divided by the mean degree. */
const WINDOW_FACTOR = 128;
/** As an `i32` this is -1. */
const UNREACHED_HOPS = 0xffffffff;

/** The distances of a search, which start as `unreached`. */
interface Metric {
  readonly unreached: number;
  /** See `order` of `processWorklist`. Without it, distances are not ordered. */
  readonly window?: number;
  loadDistance(vertex: i32): number;
  /** Stores the minimum of the distance of `vertex` and `distance`, and returns whether that was lower. */
  tryLowerDistance(vertex: i32, distance: number): boolean;
  addEdgeLength(distance: number, edge: i32): number;
}

/** A vertex whose distance has fallen to `distance`. Its edges are those from `begin` up to `end`. */
interface Item {
  readonly vertex: i32;
  readonly distance: number;
  readonly begin: i32;
  readonly end: i32;
}

/** Lowers the distances of `metric` until no edge can lower any. Only `source` may have been reached before. */
function propagateDistances({ offsets, columnIndices }: Adjacency, source: i32, metric: Metric): void {
  const vertexCount = offsets.length - 1;
  // The offsets are loaded here, where that overlaps the atomic update of the distance.
  const createItem = (vertex: i32, distance: number): Item => ({
    vertex,
    distance,
    begin: offsets[vertex],
    end: offsets[vertex + 1],
  });
  let [firstSeed, endSeed] = [source, source + 1];
  for (;;) {
    let hasDroppedItem = false;
    processWorklist<Item>({
      capacity: vertexCount + SPARE_ITEMS_PER_VERTEX * Math.min(vertexCount, MAX_SPARE_VERTICES),
      seed(push) {
        // As a `grid.range`, this seldom needed loop would size the launch for all vertices instead of a frontier.
        for (let vertex = firstSeed + grid.rank; vertex < endSeed; vertex += grid.size) {
          const distance = metric.loadDistance(vertex);
          if (distance !== metric.unreached) push(createItem(vertex, distance));
        }
      },
      range: ({ begin, end }) => [begin, end],
      process({ vertex, distance }, push, edge) {
        const [target, candidate] = [columnIndices[edge], metric.addEdgeLength(distance, edge)];
        // Only an item that has been postponed is likely to have been superseded.
        if (metric.window !== undefined && distance > metric.loadDistance(vertex)) return;
        const item = createItem(target, candidate);
        if (metric.tryLowerDistance(target, candidate)) push(item);
      },
      order:
        metric.window === undefined
          ? undefined
          : { getPriority: (item) => item.distance, window: metric.window },
      onOverflow: () => (hasDroppedItem = true),
    });
    if (!grid.any(hasDroppedItem)) return;
    // Starting again from every reached vertex recovers the dropped items. Only a lowered distance can cause another
    // overflow, since these seeds fit, so the loop ends.
    [firstSeed, endSeed] = [0, vertexCount];
  }
}

const countHops = kernel((graph: Adjacency, source: i32, hopCounts: Uint32Array) => {
  for (const vertex of grid.range(hopCounts.length)) {
    assertRowOffsets(graph, vertex);
    hopCounts[vertex] = vertex === source ? 0 : UNREACHED_HOPS;
  }
  propagateDistances(graph, source, {
    unreached: UNREACHED_HOPS,
    loadDistance: (vertex) => relaxed.load(hopCounts, vertex),
    tryLowerDistance: (vertex, hops) => hops < relaxed.min(hopCounts, vertex, hops),
    addEdgeLength: (hops) => u32(hops + 1),
  });
});

/**
 * `distances` holds the bits of `f64` values, which for non-negative ones have the same order, so that their minimum is
 * one atomic instruction. Returns the first edge with a negative or NaN weight, if there is one.
 */
const measurePaths = kernel(
  (graph: Adjacency, weights: FloatArray, source: i32, distances: BigUint64Array) => {
    let [weightSum, invalidEdge] = [f64(0), MAX_INT32];
    for (const edge of grid.range(weights.length)) {
      const weight = weights[edge];
      if (weight < Infinity) weightSum += weight;
      if (!(weight >= 0)) invalidEdge = Math.min(invalidEdge, edge);
    }
    const [totalWeight, invalidCount] = grid.sum([weightSum, invalidEdge < MAX_INT32 ? 1 : 0]);
    if (invalidCount > 0) {
      const edge = grid.min(invalidEdge);
      return { row: findRow(graph.offsets, edge), column: graph.columnIndices[edge], weight: weights[edge] };
    }
    for (const vertex of grid.range(distances.length)) {
      assertRowOffsets(graph, vertex);
      distances[vertex] = f64ToBits(vertex === source ? 0 : Infinity);
    }
    const meanDegree = Math.max(weights.length / distances.length, 1);
    propagateDistances(graph, source, {
      unreached: Infinity,
      window: (WINDOW_FACTOR * totalWeight) / weights.length / meanDegree,
      loadDistance: (vertex) => f64FromBits(relaxed.load(distances, vertex)),
      tryLowerDistance: (vertex, distance) =>
        f64ToBits(distance) < relaxed.min(distances, vertex, f64ToBits(distance)),
      addEdgeLength: (distance, edge) => distance + weights[edge],
    });
    return undefined;
  },
);

function checkSource(name: string, source: number, vertexCount: number): void {
  if (vertexCount === 0) throw new RangeError(`graph of ${name} has no vertex that could be the source.`);
  checkInteger(`source of ${name}`, source, vertexCount - 1);
}

/**
 * Resolves to the smallest number of edges on a path from `source` to each vertex of `graph`, or -1 where there is none.
 * @example const hopCounts = await findHopCounts(readMatrixMarket('roads.mtx'), 0);
 */
export function findHopCounts<Output extends AnyArray<Int32Array> = Int32Array>(
  graph: AnyCsrMatrix,
  source: number,
  options?: GraphOptions<Output>,
): Promise<Output> {
  const name = 'findHopCounts';
  return computeVertexValues(
    { name, graph, type: Int32Array, options },
    (sequence, { adjacency, result }) => {
      checkSource(name, source, graph.rows);
      sequence.enqueue(countHops, adjacency, source, result.reinterpret(Uint32Array));
    },
  );
}

/**
 * Resolves to the length of the shortest path from `source` to each vertex of `graph`, or `Infinity` where there is none.
 * The values of `graph` are the edges' weights, and none may be negative or NaN.
 * @example const travelTimes = await findShortestPaths(readMatrixMarket('travel-times.mtx'), 0);
 */
export function findShortestPaths<Output extends AnyArray<Float64Array> = Float64Array>(
  graph: AnyCsrMatrix,
  source: number,
  options?: GraphOptions<Output>,
): Promise<Output> {
  const name = 'findShortestPaths';
  const call = { name, graph, isWeighted: true, type: Float64Array, options };
  return computeVertexValues(call, (sequence, { adjacency, weights, result }) => {
    checkSource(name, source, graph.rows);
    return sequence
      .run(measurePaths, adjacency, weights, source, result.reinterpret(BigUint64Array))
      .then((invalid) => {
        if (!invalid) return;
        throw new RangeError(
          `${name} needs non-negative weights, but the edge from vertex ${invalid.row} to ${invalid.column} has weight ${invalid.weight}.`,
        );
      });
  });
}
