import { grid, iterate, kernel, relaxed, scratch } from 'warpstep';

/** Lloyd's algorithm. The kernel moves the centroids until no point changes its cluster. */
export function createKMeans(k: number, dimensions: number) {
  const getRow = <T extends Float32Array | Float64Array>(matrix: T, i: number) =>
    matrix.subarray(i * dimensions, (i + 1) * dimensions);
  return kernel((points: Float32Array, centroids: Float32Array, cluster: Int32Array) => {
    const [sums, counts] = [scratch(Float64Array, k * dimensions), scratch(Int32Array, k)];
    let changed = true;
    function assignClusters() {
      changed = false;
      for (const i of grid.range(cluster.length)) {
        const point = new Float32Array(dimensions);
        point.set(getRow(points, i));
        let best: { index: number; distance: number } | undefined;
        for (let index = 0; index < k; index++) {
          const distance = point.reduce(
            (sum, x, axis) => sum + (x - centroids[index * dimensions + axis]) ** 2,
            0,
          );
          if (!best || distance < best.distance) best = { index, distance };
        }
        const { index } = best!;
        changed ||= cluster[i] !== index;
        cluster[i] = index;
        relaxed.add(counts, index, 1);
        point.forEach((x, axis) => relaxed.add(sums, index * dimensions + axis, x));
      }
    }
    function updateCentroids() {
      for (const centroid of grid.range(k)) {
        if (counts[centroid] > 0)
          getRow(sums, centroid).forEach(
            (sum, axis) => (centroids[centroid * dimensions + axis] = sum / counts[centroid]),
          );
        getRow(sums, centroid).fill(0);
        counts[centroid] = 0;
      }
    }
    return iterate({ steps: [assignClusters, updateCentroids], until: () => !changed, limit: 1000 });
  });
}
