// Image processing.
import { grid, kernel, local, type i32 } from 'warpstep';
import type { CorpusCases, CorpusInput } from './corpus-case.js';
import { createRandomFloats, fillWithIntegers, getRectangle } from './inputs.js';

const clampValue = (value: number, min: number, max: number): number => Math.min(Math.max(value, min), max);

const convertToGray = kernel((rgba: Uint8ClampedArray, gray: Uint8ClampedArray) => {
  for (const i of grid.range(rgba.length / 4)) {
    gray[i] = 0.299 * rgba[i * 4] + 0.587 * rgba[i * 4 + 1] + 0.114 * rgba[i * 4 + 2];
  }
});

const blendImages = kernel((top: Uint8Array, bottom: Uint8Array, output: Uint8Array, opacity: number) => {
  for (const i of grid.range(output.length))
    output[i] = Math.round(top[i] * opacity + bottom[i] * (1 - opacity));
});

const blurImage = kernel((input: Float32Array, output: Float32Array, width: number, height: number) => {
  for (const i of grid.range(width * height)) {
    const x = i % width;
    const y = Math.floor(i / width);
    let sum = 0;
    for (let dy = -1; dy <= 1; dy++) {
      for (let dx = -1; dx <= 1; dx++) {
        sum += input[clampValue(y + dy, 0, height - 1) * width + clampValue(x + dx, 0, width - 1)];
      }
    }
    output[i] = sum / 9;
  }
});

const detectEdges = kernel((input: Float32Array, output: Float32Array, width: i32, height: i32) => {
  for (const i of grid.range(output.length)) {
    const [x, y] = [i % width, Math.floor(i / width)];
    if (x === 0 || y === 0 || x === width - 1 || y === height - 1) continue;
    const getPixel = (dx: number, dy: number): number => input[(y + dy) * width + x + dx];
    const gx =
      getPixel(1, -1) +
      2 * getPixel(1, 0) +
      getPixel(1, 1) -
      getPixel(-1, -1) -
      2 * getPixel(-1, 0) -
      getPixel(-1, 1);
    const gy =
      getPixel(-1, 1) +
      2 * getPixel(0, 1) +
      getPixel(1, 1) -
      getPixel(-1, -1) -
      2 * getPixel(0, -1) -
      getPixel(1, -1);
    output[i] = Math.sqrt(gx * gx + gy * gy);
  }
});

const rotateImage = kernel((input: Float32Array, output: Float32Array, width: number, height: number) => {
  for (const i of grid.range(input.length)) {
    const x = i % width;
    const y = (i - x) / width;
    output[x * height + (height - 1 - y)] = input[i];
  }
});

const zoomImage = kernel(
  (input: Float32Array, output: Float32Array, width: number, height: number, zoom: number) => {
    for (const i of grid.range(output.length)) {
      const x = (i % width) / zoom;
      const y = Math.floor(i / width) / zoom;
      const [x0, y0] = [Math.floor(x), Math.floor(y)];
      const [x1, y1] = [Math.min(x0 + 1, width - 1), Math.min(y0 + 1, height - 1)];
      const top = input[y0 * width + x0] * (1 - (x - x0)) + input[y0 * width + x1] * (x - x0);
      const bottom = input[y1 * width + x0] * (1 - (x - x0)) + input[y1 * width + x1] * (x - x0);
      output[i] = top * (1 - (y - y0)) + bottom * (y - y0);
    }
  },
);

const renderMandelbrot = kernel(
  (output: Int32Array, width: number, height: number, maxIterations: number) => {
    for (const i of grid.range(output.length)) {
      const cx = ((i % width) / width) * 3 - 2;
      const cy = (Math.floor(i / width) / height) * 2 - 1;
      let [x, y] = [0, 0];
      let iteration = 0;
      while (x * x + y * y <= 4 && iteration < maxIterations) {
        [x, y] = [x * x - y * y + cx, 2 * x * y + cy];
        iteration++;
      }
      output[i] = iteration;
    }
  },
);

const filterMedian = kernel((input: Float32Array, output: Float32Array, width: number, height: number) => {
  for (const [y, x] of grid.range([1, 1], [height - 1, width - 1])) {
    const window = local(Float32Array, 9);
    let count = 0;
    for (let dy = -1; dy <= 1; dy++) {
      for (let dx = -1; dx <= 1; dx++) window[count++] = input[(y + dy) * width + x + dx];
    }
    for (let i = 0; i < 5; i++) {
      for (let j = i + 1; j < 9; j++) {
        if (window[j] < window[i]) [window[i], window[j]] = [window[j], window[i]];
      }
    }
    output[y * width + x] = window[4];
  }
});

function createImageInput(size: number, ...parameters: number[]): CorpusInput {
  const { width, height, count } = getRectangle(size);
  return {
    args: [createRandomFloats(count, 1), new Float32Array(count), width, height, ...parameters],
    count,
  };
}

export const IMAGE_CASES: CorpusCases = {
  convertToGray: {
    kernel: convertToGray,
    createInput: (count) => ({
      args: [fillWithIntegers(new Uint8ClampedArray(4 * count), 256, 1), new Uint8ClampedArray(count)],
      count,
    }),
    integerTolerance: 1,
  },
  blendImages: {
    kernel: blendImages,
    createInput(size) {
      const count = 4 * size;
      const images = [1, 2].map((seed) => fillWithIntegers(new Uint8Array(count), 256, seed));
      return { args: [...images, new Uint8Array(count), 0.3], count };
    },
    integerTolerance: 1,
  },
  blurImage: { kernel: blurImage, createInput: createImageInput },
  detectEdges: { kernel: detectEdges, createInput: createImageInput },
  rotateImage: { kernel: rotateImage, createInput: createImageInput },
  zoomImage: { kernel: zoomImage, createInput: (size) => createImageInput(size, 1.7) },
  renderMandelbrot: {
    kernel: renderMandelbrot,
    createInput(size) {
      const { width, height, count } = getRectangle(size / 4);
      return { args: [new Int32Array(count), width, height, 32], count };
    },
    integerTolerance: 1,
  },
  filterMedian: { kernel: filterMedian, createInput: createImageInput },
};
