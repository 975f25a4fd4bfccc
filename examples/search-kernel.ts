import { grid, iterate, kernel, relaxed, scratch, warp } from 'warpstep';

export const UNREACHED = -1;

/**
 * Breadth-first search over a graph in CSR form. Fills `distance` with the hop counts from `source` and
 * returns the number of levels.
 */
export const searchGraph = kernel(
  (offsets: Int32Array, neighbours: Int32Array, source: number, distance: Int32Array) => {
    const vertexCount = distance.length;
    let [frontier, nextFrontier] = [scratch(Int32Array, vertexCount), scratch(Int32Array, vertexCount)];
    // Of the three sizes, one is read, one is incremented and one is cleared for the next level.
    const sizes = scratch(Int32Array, 3);
    let found = true;
    return iterate({
      before() {
        for (const vertex of grid.range(vertexCount)) distance[vertex] = vertex === source ? 0 : UNREACHED;
        if (grid.rank === 0) [frontier[0], sizes[0]] = [source, 1];
      },
      steps: [
        (level) => {
          found = false;
          if (grid.rank === 0) sizes[(level + 2) % 3] = 0;
          // Each vertex of the frontier gets a warp, whose lanes share its edges.
          for (const index of grid.warpRange(sizes[level % 3])) {
            const vertex = frontier[index];
            for (const edge of warp.range(offsets[vertex], offsets[vertex + 1])) {
              const neighbour = neighbours[edge];
              if (relaxed.compareExchange(distance, neighbour, UNREACHED, level + 1) !== UNREACHED) continue;
              nextFrontier[relaxed.add(sizes, (level + 1) % 3, 1)] = neighbour;
              found = true;
            }
          }
          [frontier, nextFrontier] = [nextFrontier, frontier];
        },
      ],
      until: () => !found,
    });
  },
);
