import { assert, grid, iterate, kernel, relaxed } from 'warpstep';

/**
 * Sets `label` of every vertex to the smallest vertex of its connected component, and returns the round
 * count. Edge i joins `from[i]` and `to[i]`. The labels are deterministic. The round count is not, because a
 * label may propagate along several edges in one round.
 */
export const labelComponents = kernel((from: Int32Array, to: Int32Array, label: Int32Array) => {
  assert(from.length === to.length);
  let changed = true;
  return iterate({
    before() {
      for (const vertex of grid.range(label.length)) label[vertex] = vertex;
    },
    steps: [
      () => {
        changed = false;
        for (const edge of grid.range(from.length)) {
          const [vertex, neighbour] = [from[edge], to[edge]];
          const [vertexLabel, neighbourLabel] = [relaxed.load(label, vertex), relaxed.load(label, neighbour)];
          if (vertexLabel === neighbourLabel) continue;
          relaxed.min(
            label,
            vertexLabel < neighbourLabel ? neighbour : vertex,
            Math.min(vertexLabel, neighbourLabel),
          );
          changed = true;
        }
      },
    ],
    until: () => !changed,
  });
});
