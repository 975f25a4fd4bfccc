// The kernels of sparse.ts.
KERNEL multiplyCsr(const int* offsets, const int* columns, const float* values, const float* x, float* y,
                   int count) {
  const int row = getGridRank();
  if (row >= count) return;
  double sum = 0;
  for (int entry = offsets[row]; entry < offsets[row + 1]; entry++) sum += values[entry] * x[columns[entry]];
  y[row] = sum;
}

KERNEL multiplyCoo(const int* rows, const int* columns, const float* values, const float* x, float* y,
                   int count) {
  const int entry = getGridRank();
  if (entry < count) atomicAdd(&y[rows[entry]], values[entry] * x[columns[entry]]);
}

KERNEL normalizeRows(const int* offsets, float* values, int count) {
  const int row = getGridRank();
  if (row >= count) return;
  const int start = offsets[row], end = offsets[row + 1];
  double sum = 0;
  for (int entry = start; entry < end; entry++) sum += values[entry] * values[entry];
  const double norm = sqrt(sum);
  if (norm == 0) return;
  for (int entry = start; entry < end; entry++) values[entry] /= norm;
}

KERNEL averageEmbeddings(const int* offsets, const int* ids, const float* table, float* output,
                         int dimensions, int count) {
  const int i = getGridRank();
  if (i >= count) return;
  const int row = i / dimensions, feature = i % dimensions;
  const int start = offsets[row], end = offsets[row + 1];
  double sum = 0;
  for (int entry = start; entry < end; entry++) sum += table[ids[entry] * dimensions + feature];
  output[i] = end > start ? sum / (end - start) : 0;
}

KERNEL findEntryRows(const int* offsets, int* rows, int rowCount, int count) {
  const int entry = getGridRank();
  if (entry >= count) return;
  int low = 0, high = rowCount;
  while (low < high) {
    const int middle = (low + high) / 2;
    if (offsets[middle + 1] <= entry) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  rows[entry] = low;
}

KERNEL lookUpKeys(const int* keys, const float* values, const int* queries, float* results, int capacity,
                  int count) {
  const int i = getGridRank();
  if (i >= count) return;
  int slot = queries[i] * 0x9e3779b1u % capacity;
  while (keys[slot] != -1 && keys[slot] != queries[i]) slot = (slot + 1) % capacity;
  results[i] = keys[slot] == -1 ? 0 : values[slot];
}
