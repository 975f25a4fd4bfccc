// The part of a launch that is on the screen.
import type { ScaleLinear } from 'd3-scale';
import type { Launch } from './launch.js';

/** The width of the labels to the left of both charts. */
export const GUTTER = 160;
/** The fraction of a row's height that its lanes occupy. The rest is the gap to the next row. */
export const ROW_FILL = 0.9;

export interface View {
  readonly launch: Launch;
  /** Maps nanoseconds to pixels, measured from the right edge of the gutter. */
  readonly time: ScaleLinear<number, number>;
  /** The width in pixels, excluding the gutter. */
  readonly width: number;
  readonly height: number;
  /** The height of a row in pixels, which may be less than 1. */
  readonly rowHeight: number;
  readonly scrollTop: number;
}

/** Returns the time scale as plain numbers, which is faster in loops over every event. */
export function getLinearScale({ time }: View): { originNs: number; pixelsPerNs: number } {
  const [originNs, endNs] = time.domain();
  return { originNs, pixelsPerNs: time.range()[1] / (endNs - originNs) };
}

export function getRowAt({ rowHeight, scrollTop }: View, y: number): number {
  return Math.floor((y + scrollTop) / rowHeight);
}

export function getRowTop({ rowHeight, scrollTop }: View, row: number): number {
  return Math.ceil(row * rowHeight - scrollTop);
}
