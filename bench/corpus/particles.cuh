// The kernels of particles.ts.
__device__ float3 loadVector(const float* array, int index) {
  return {array[index * 3], array[index * 3 + 1], array[index * 3 + 2]};
}
__device__ float3 subtractVectors(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ float getSquaredLength(float3 vector) {
  return vector.x * vector.x + vector.y * vector.y + vector.z * vector.z;
}

KERNEL moveParticles(float* positions, float* velocities, double dt, int count) {
  const int i = getGridRank();
  if (i >= count) return;
  velocities[i * 3 + 1] += -9.81 * dt;
  for (int axis = 0; axis < 3; axis++) positions[i * 3 + axis] += velocities[i * 3 + axis] * dt;
}

KERNEL reflectAtWalls(float* positions, float* velocities, double low, double high, double damping,
                      int count) {
  const int i = getGridRank();
  if (i < count && (positions[i] < low || positions[i] > high)) {
    positions[i] = fmin(fmax(double(positions[i]), low), high);
    velocities[i] *= -damping;
  }
}

KERNEL computeGravity(const float* positions, const float* masses, float* forces, int count) {
  const int i = getGridRank();
  if (i >= count) return;
  const float3 position = loadVector(positions, i);
  double3 force = {0, 0, 0};
  for (int j = 0; j < count; j++) {
    if (j == i) continue;
    const float3 offset = subtractVectors(loadVector(positions, j), position);
    const float distance = sqrtf(getSquaredLength(offset) + 0.01f);
    const float strength = masses[j] / (distance * distance * distance);
    force.x += offset.x * strength;
    force.y += offset.y * strength;
    force.z += offset.z * strength;
  }
  forces[i * 3] = force.x;
  forces[i * 3 + 1] = force.y;
  forces[i * 3 + 2] = force.z;
}

KERNEL countPerCell(const float* positions, int* counts, int side, int count) {
  const int i = getGridRank();
  if (i >= count) return;
  const float3 position = loadVector(positions, i);
  const double scale = side;
  atomicAdd(
      &counts[(int(position.z * scale) * side + int(position.y * scale)) * side + int(position.x * scale)],
      1);
}

KERNEL findNearestCentroid(const float* points, const float* centroids, int* labels, int centroidCount,
                           int count) {
  const int i = getGridRank();
  if (i >= count) return;
  int best = 0;
  float bestDistance = INFINITY;
  for (int centroid = 0; centroid < centroidCount; centroid++) {
    const float distance =
        getSquaredLength(subtractVectors(loadVector(points, i), loadVector(centroids, centroid)));
    if (distance < bestDistance) {
      bestDistance = distance;
      best = centroid;
    }
  }
  labels[i] = best;
}

KERNEL simulateRandomWalks(int* distances, int stepCount, int count) {
  const int i = getGridRank();
  if (i >= count) return;
  uint32_t state = (i + 1) * 0x9e3779b1u;
  int position = 0, maxDistance = 0;
  for (int step = 0; step < stepCount; step++) {
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    position += state / 4294967296.0 < 0.5 ? -1 : 1;
    maxDistance = max(maxDistance, abs(position));
  }
  distances[i] = maxDistance;
}
