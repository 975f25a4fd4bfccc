// The kernels of fields.ts.
KERNEL diffuseHeat(const float* input, float* output, int nx, int ny, int nz, double rate, int count) {
  const int i = getGridRank();
  if (i >= count) return;
  const int x = i % nx, y = i / nx % ny, z = i / (nx * ny);
  if (x < 1 || y < 1 || z < 1 || x >= nx - 1 || y >= ny - 1 || z >= nz - 1) {
    output[i] = input[i];
    return;
  }
  const auto getCell = [&](int dx, int dy, int dz) { return input[((z + dz) * ny + y + dy) * nx + x + dx]; };
  const float sum = getCell(-1, 0, 0) + getCell(1, 0, 0) + getCell(0, -1, 0) + getCell(0, 1, 0) +
                    getCell(0, 0, -1) + getCell(0, 0, 1);
  output[i] = input[i] + rate * (sum - 6 * input[i]);
}

KERNEL computeDivergence(const float* velocity, float* output, int n, int count) {
  const int i = getGridRank();
  if (i >= count) return;
  const auto getComponent = [&](int x, int y, int z, int axis) {
    return velocity[(((z + n) % n * n + (y + n) % n) * n + (x + n) % n) * 3 + axis];
  };
  const int x = i % n, y = i / n % n, z = i / (n * n);
  const float dx = getComponent(x + 1, y, z, 0) - getComponent(x - 1, y, z, 0);
  const float dy = getComponent(x, y + 1, z, 1) - getComponent(x, y - 1, z, 1);
  const float dz = getComponent(x, y, z + 1, 2) - getComponent(x, y, z - 1, 2);
  output[i] = (dx + dy + dz) / 2;
}

KERNEL projectMaximum(const float* volume, float* image, int nx, int ny, int nz, int count) {
  const int i = getGridRank();
  if (i >= count) return;
  float maximum = -INFINITY;
  for (int z = 0; z < nz; z++) maximum = fmaxf(maximum, volume[z * nx * ny + i]);
  image[i] = maximum;
}

KERNEL stepWave(const float* previous, const float* current, float* next, int width, float speed, int count) {
  const int i = getGridRank();
  if (i >= count) return;
  const int height = count / width, row = i / width, column = i % width;
  const float left = column > 0 ? current[i - 1] : 0;
  const float right = column < width - 1 ? current[i + 1] : 0;
  const float up = row > 0 ? current[i - width] : 0;
  const float down = row < height - 1 ? current[i + width] : 0;
  next[i] = 2 * current[i] - previous[i] + speed * (left + right + up + down - 4 * current[i]);
}

KERNEL stepLife(const uint8_t* cells, uint8_t* next, int width, int height, int count) {
  const int i = getGridRank();
  if (i >= count) return;
  const int x = i % width, y = i / width;
  int neighbourCount = 0;
  for (int dy = -1; dy <= 1; dy++) {
    for (int dx = -1; dx <= 1; dx++) {
      if (dx == 0 && dy == 0) continue;
      neighbourCount += cells[(y + dy + height) % height * width + (x + dx + width) % width];
    }
  }
  next[i] = neighbourCount == 3 || (neighbourCount == 2 && cells[i] == 1);
}
