// One Jacobi step, spelled in several ordinary ways. They measure the compiler, and must not be rewritten to suit it.
import { grid, iterate, kernel, type f32, type i32, type Kernel } from 'warpstep';

export const ROUND_COUNT = 300;

export interface JacobiForm {
  /** The name of the result of baselines/jacobi-forms.cu that has the same boundary rule. */
  readonly boundary: 'fixed' | 'clamped' | 'periodic';
  /** Takes two equal fields of (n + 2)² cells, of which only a fixed boundary uses more than n². Returns the rounds. */
  readonly kernel: Kernel<[even: Float32Array, odd: Float32Array, n: number], number>;
}

/** Writes the next field to `target`, and returns whether any of this thread's cells changed. */
type Step = (source: Float32Array, target: Float32Array) => boolean;

function repeatStep(even: Float32Array, odd: Float32Array, runStep: Step): number {
  let [source, target] = [even, odd];
  let hasChanged = true;
  return iterate({
    steps: [
      () => {
        hasChanged = runStep(source, target);
        [source, target] = [target, source];
      },
    ],
    until: (round) => !hasChanged || round === ROUND_COUNT,
  });
}

function relaxCell(source: Float32Array, target: Float32Array, index: number, width: number): boolean {
  const mean = 0.25 * (source[index - 1] + source[index + 1] + source[index - width] + source[index + width]);
  const hasChanged = mean !== source[index];
  target[index] = mean;
  return hasChanged;
}

/** Relaxes the interior of a field with a fixed border. `getIndex` maps each of its `n`² cells to an index. */
function relaxInterior(
  even: Float32Array,
  odd: Float32Array,
  n: number,
  getIndex: (cell: number) => number,
): number {
  return repeatStep(even, odd, (source, target) => {
    let hasChanged = false;
    for (const cell of grid.range(n * n))
      if (relaxCell(source, target, getIndex(cell), n + 2)) hasChanged = true;
    return hasChanged;
  });
}

/** Relaxes all `n`² cells. `resolveCoordinate` maps a row or a column from -1 to `n` into the field. */
function relaxField(
  even: Float32Array,
  odd: Float32Array,
  n: i32,
  resolveCoordinate: (coordinate: number) => number,
): number {
  return repeatStep(even, odd, (source, target) => {
    const getCell = (row: number, column: number): f32 =>
      source[resolveCoordinate(row) * n + resolveCoordinate(column)];
    let hasChanged = false;
    for (const cell of grid.range(n * n)) {
      const [row, column] = [Math.floor(cell / n), cell % n];
      const mean =
        0.25 *
        (getCell(row, column - 1) +
          getCell(row, column + 1) +
          getCell(row - 1, column) +
          getCell(row + 1, column));
      if (mean !== source[cell]) hasChanged = true;
      target[cell] = mean;
    }
    return hasChanged;
  });
}

const relaxByOffset = kernel((even: Float32Array, odd: Float32Array, n: i32) =>
  relaxInterior(even, odd, n, (cell) => cell + 2 * Math.floor(cell / n) + n + 3),
);

const relaxByRowAndColumn = kernel((even: Float32Array, odd: Float32Array, n: i32) =>
  relaxInterior(even, odd, n, (cell) => (Math.floor(cell / n) + 1) * (n + 2) + (cell % n) + 1),
);

const relaxWithPlainNumber = kernel((even: Float32Array, odd: Float32Array, n: number) =>
  relaxInterior(even, odd, n, (cell) => (Math.floor(cell / n) + 1) * (n + 2) + (cell % n) + 1),
);

const relaxSkippingBorder = kernel((even: Float32Array, odd: Float32Array, n: i32) =>
  repeatStep(even, odd, (source, target) => {
    const width = n + 2;
    let hasChanged = false;
    for (const index of grid.range(source.length)) {
      const [row, column] = [Math.floor(index / width), index % width];
      if (row === 0 || column === 0 || row > n || column > n) continue;
      if (relaxCell(source, target, index, width)) hasChanged = true;
    }
    return hasChanged;
  }),
);

const relaxOverTwoAxes = kernel((even: Float32Array, odd: Float32Array, n: i32) =>
  repeatStep(even, odd, (source, target) => {
    let hasChanged = false;
    for (const [row, column] of grid.range([1, 1], [n + 1, n + 1]))
      if (relaxCell(source, target, row * (n + 2) + column, n + 2)) hasChanged = true;
    return hasChanged;
  }),
);

const relaxClamped = kernel((even: Float32Array, odd: Float32Array, n: i32) =>
  relaxField(even, odd, n, (coordinate) => Math.min(Math.max(coordinate, 0), n - 1)),
);

const relaxPeriodic = kernel((even: Float32Array, odd: Float32Array, n: i32) =>
  relaxField(even, odd, n, (coordinate) => (coordinate + n) % n),
);

export const JACOBI_FORMS: Readonly<Record<string, JacobiForm>> = {
  'an offset, in a helper': { boundary: 'fixed', kernel: relaxByOffset },
  'row and column': { boundary: 'fixed', kernel: relaxByRowAndColumn },
  'row and column, n: number': { boundary: 'fixed', kernel: relaxWithPlainNumber },
  'skipping the border': { boundary: 'fixed', kernel: relaxSkippingBorder },
  'a range with two axes': { boundary: 'fixed', kernel: relaxOverTwoAxes },
  clamped: { boundary: 'clamped', kernel: relaxClamped },
  periodic: { boundary: 'periodic', kernel: relaxPeriodic },
};
