import { grid, kernel, type i32 } from 'warpstep';

const OFFSETS = [-1, 0, 1];

/** Returns the median of the 3 x 3 pixels centred on `index`. Coordinates are clamped to the image. */
export function computeMedian(image: Uint8Array, width: i32, index: i32): number {
  const height = Math.floor(image.length / width);
  const [x, y] = [index % width, Math.floor(index / width)];
  const clampIndex = (value: number, size: number) => Math.min(Math.max(value, 0), size - 1);
  const window = OFFSETS.flatMap((dy) =>
    OFFSETS.map((dx) => image[clampIndex(y + dy, height) * width + clampIndex(x + dx, width)]),
  );
  return window.toSorted((a, b) => a - b)[4];
}

export const applyMedianFilter = kernel((image: Uint8Array, width: i32, out: Uint8Array) => {
  for (const i of grid.range(image.length)) out[i] = computeMedian(image, width, i);
});
