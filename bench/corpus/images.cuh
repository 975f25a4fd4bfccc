// The kernels of images.ts.
KERNEL convertToGray(const uint8_t* rgba, uint8_t* gray, int count) {
  const int i = getGridRank();
  if (i < count) gray[i] = rint(0.299 * rgba[i * 4] + 0.587 * rgba[i * 4 + 1] + 0.114 * rgba[i * 4 + 2]);
}

KERNEL blendImages(const uint8_t* top, const uint8_t* bottom, uint8_t* output, double opacity, int count) {
  const int i = getGridRank();
  if (i < count) output[i] = round(top[i] * opacity + bottom[i] * (1 - opacity));
}

KERNEL blurImage(const float* input, float* output, int width, int height, int count) {
  const int i = getGridRank();
  if (i >= count) return;
  const int x = i % width, y = i / width;
  double sum = 0;
  for (int dy = -1; dy <= 1; dy++) {
    for (int dx = -1; dx <= 1; dx++) {
      sum += input[min(max(y + dy, 0), height - 1) * width + min(max(x + dx, 0), width - 1)];
    }
  }
  output[i] = sum / 9;
}

KERNEL detectEdges(const float* input, float* output, int width, int height, int count) {
  const int i = getGridRank();
  const int x = i % width, y = i / width;
  if (i >= count || x == 0 || y == 0 || x == width - 1 || y == height - 1) return;
  const auto getPixel = [&](int dx, int dy) { return input[(y + dy) * width + x + dx]; };
  const float gx = getPixel(1, -1) + 2 * getPixel(1, 0) + getPixel(1, 1) - getPixel(-1, -1) -
                   2 * getPixel(-1, 0) - getPixel(-1, 1);
  const float gy = getPixel(-1, 1) + 2 * getPixel(0, 1) + getPixel(1, 1) - getPixel(-1, -1) -
                   2 * getPixel(0, -1) - getPixel(1, -1);
  output[i] = sqrtf(gx * gx + gy * gy);
}

KERNEL rotateImage(const float* input, float* output, int width, int height, int count) {
  const int i = getGridRank();
  if (i < count) output[i % width * height + (height - 1 - i / width)] = input[i];
}

KERNEL zoomImage(const float* input, float* output, int width, int height, double zoom, int count) {
  const int i = getGridRank();
  if (i >= count) return;
  const double x = i % width / zoom, y = i / width / zoom;
  const int x0 = floor(x), y0 = floor(y);
  const int x1 = min(x0 + 1, width - 1), y1 = min(y0 + 1, height - 1);
  const double top = input[y0 * width + x0] * (1 - (x - x0)) + input[y0 * width + x1] * (x - x0);
  const double bottom = input[y1 * width + x0] * (1 - (x - x0)) + input[y1 * width + x1] * (x - x0);
  output[i] = top * (1 - (y - y0)) + bottom * (y - y0);
}

KERNEL renderMandelbrot(int* output, int width, int height, int maxIterations, int count) {
  const int i = getGridRank();
  if (i >= count) return;
  const double cx = double(i % width) / width * 3 - 2, cy = double(i / width) / height * 2 - 1;
  double x = 0, y = 0;
  int iteration = 0;
  while (x * x + y * y <= 4 && iteration < maxIterations) {
    const double nextX = x * x - y * y + cx;
    y = 2 * x * y + cy;
    x = nextX;
    iteration++;
  }
  output[i] = iteration;
}

KERNEL filterMedian(const float* input, float* output, int width, int height, int count) {
  const int rank = getGridRank();
  const int x = rank % (width - 2) + 1, y = rank / (width - 2) + 1;
  if (y >= height - 1) return;
  float window[9];
  int filled = 0;
  for (int dy = -1; dy <= 1; dy++) {
    for (int dx = -1; dx <= 1; dx++) window[filled++] = input[(y + dy) * width + x + dx];
  }
  for (int i = 0; i < 5; i++) {
    for (int j = i + 1; j < 9; j++) {
      if (window[j] < window[i]) {
        const float smaller = window[j];
        window[j] = window[i];
        window[i] = smaller;
      }
    }
  }
  output[y * width + x] = window[4];
}
