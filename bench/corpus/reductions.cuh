// The kernels of reductions.ts.

// Adds the sum of `value` over the block to `result`.
__device__ void addBlockSum(double* result, double value) {
  __shared__ double warpSums[32];
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
  if (threadIdx.x % 32 == 0) warpSums[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < blockDim.x / 32; warp++) value += warpSums[warp];
  atomicAdd(result, value);
}

KERNEL computeDotProduct(const float* a, const float* b, int count, double* result) {
  double sum = 0;
  for (int i = getGridRank(); i < count; i += getGridSize()) sum += a[i] * b[i];
  addBlockSum(result, sum);
}

KERNEL computeVariance(const double* values, double mean, int count, double* result) {
  double sum = 0;
  for (int i = getGridRank(); i < count; i += getGridSize()) sum += (values[i] - mean) * (values[i] - mean);
  addBlockSum(result, sum / count);
}

KERNEL countAboveThreshold(const float* values, double threshold, int count, double* result) {
  int aboveCount = 0;
  for (int i = getGridRank(); i < count; i += getGridSize()) aboveCount += values[i] > threshold;
  addBlockSum(result, aboveCount);
}

KERNEL applySoftmax(const float* logits, float* output, int columnCount, int count) {
  const int row = getGridRank();
  if (row >= count) return;
  const int start = row * columnCount;
  double maximum = -INFINITY;
  for (int j = 0; j < columnCount; j++) maximum = fmax(maximum, double(logits[start + j]));
  double sum = 0;
  for (int j = 0; j < columnCount; j++) sum += exp(logits[start + j] - maximum);
  for (int j = 0; j < columnCount; j++) output[start + j] = exp(logits[start + j] - maximum) / sum;
}

KERNEL averageColumns(const float* matrix, float* means, int rowCount, int count) {
  const int column = getGridRank();
  if (column >= count) return;
  double sum = 0;
  for (int row = 0; row < rowCount; row++) sum += matrix[row * count + column];
  means[column] = sum / rowCount;
}

KERNEL multiplyMatrices(const float* a, const float* b, float* product, int n, int count) {
  const int i = getGridRank();
  if (i >= count) return;
  const int row = i / n, column = i % n;
  double sum = 0;
  for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
  product[i] = sum;
}

KERNEL filterSignal(const float* signal, const float* taps, float* output, int tapCount, int count) {
  const int i = getGridRank();
  if (i >= count) return;
  double sum = 0;
  for (int tap = 0; tap < tapCount; tap++) {
    const int j = i + tap - tapCount / 2;
    if (j >= 0 && j < count) sum += signal[j] * taps[tap];
  }
  output[i] = sum;
}
