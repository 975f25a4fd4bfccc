// Paints the rows directly into pixels, so that a frame costs one pass over the visible events.
import { getSiteStyles, toPixel, RUNNING, UNRECORDED } from './colours.js';
import type { Row } from './launch.js';
import { getLinearScale, ROW_FILL, getRowAt, getRowTop, type View } from './view.js';

const MARK_WIDTH = 2;
/** An event of at least this width omits its last pixel, which separates it from the next event. */
const MIN_WIDTH_FOR_GAP = 8;
const MIN_HEIGHT_FOR_GAP = 6;

/** Returns the lane mask that each line of pixels represents, in a row of `laneCount` lanes and `height` pixels. */
function computeLaneBands(height: number, laneCount: number): Int32Array {
  return Int32Array.from({ length: height }, (_, line) => {
    const first = Math.floor((line * laneCount) / height);
    const end = Math.max(first + 1, Math.floor(((line + 1) * laneCount) / height));
    return 2 ** end - 2 ** first;
  });
}

class Raster {
  readonly image: ImageData;
  readonly #view: View;
  readonly #pixels: Uint32Array;
  readonly #colours: Uint32Array;
  readonly #minWidths: Uint8Array;

  constructor(view: View) {
    this.#view = view;
    const { sites } = view.launch;
    this.image = new ImageData(view.width, view.height);
    this.#pixels = new Uint32Array(this.image.data.buffer);
    this.#colours = Uint32Array.from(getSiteStyles(sites), ({ colour }) => toPixel(colour));
    this.#minWidths = Uint8Array.from(sites, ({ kind }) => (kind === 'mark' ? MARK_WIDTH : 1));
  }

  #fillLanes(
    top: number,
    bands: Int32Array,
    lanes: number,
    left: number,
    right: number,
    colour: number,
  ): void {
    const { width, height } = this.#view;
    const pixels = this.#pixels;
    const from = Math.max(0, left);
    const to = Math.min(width, right);
    for (let y = Math.max(0, top); y < Math.min(height, top + bands.length); y++) {
      if ((bands[y - top] & lanes) === 0) continue;
      for (let x = from; x < to; x++) pixels[y * width + x] = colour;
    }
  }

  paintRow({ warps }: Row, top: number, bands: Int32Array): void {
    const { launch, width } = this.#view;
    const { site, lanes, startNs, endNs } = launch.events;
    const { originNs, pixelsPerNs } = getLinearScale(this.#view);
    const toX = (ns: number): number => Math.floor((ns - originNs) * pixelsPerNs);
    for (const index of warps) {
      const warp = launch.warps[index];
      this.#fillLanes(top, bands, warp.lanes, toX(warp.startNs), toX(warp.endNs) + 1, toPixel(RUNNING));
      this.#fillLanes(
        top,
        bands,
        warp.lanes,
        toX(warp.recordedUntilNs),
        toX(warp.endNs),
        toPixel(UNRECORDED),
      );
      // Among the events that lie within one pixel, each lane shows the first.
      let [subpixelX, paintedLanes] = [NaN, 0];
      for (let event = launch.firstEvents[index]; event < launch.firstEvents[index + 1]; event++) {
        const left = toX(startNs[event]);
        const end = toX(endNs[event]);
        if (left >= width) break;
        if (end < -MARK_WIDTH) continue;
        if (end === left) {
          if (left !== subpixelX) paintedLanes = 0;
          else if ((lanes[event] & ~paintedLanes) === 0) continue;
          subpixelX = left;
          paintedLanes |= lanes[event];
        }
        const right =
          end - left >= MIN_WIDTH_FOR_GAP ? end - 1 : Math.max(end, left + this.#minWidths[site[event]]);
        this.#fillLanes(top, bands, lanes[event], left, right, this.#colours[site[event]]);
      }
    }
  }
}

/** Paints the visible rows of `view`. If rows are thinner than a pixel, each line of pixels shows one of them. */
export function paintRows(view: View): ImageData {
  const raster = new Raster(view);
  const { rows } = view.launch;
  for (let y = 0; y < view.height && getRowAt(view, y) < rows.length;) {
    const row = getRowAt(view, y);
    const [top, bottom] = [getRowTop(view, row), Math.max(y + 1, getRowTop(view, row + 1))];
    const gap = view.rowHeight < MIN_HEIGHT_FOR_GAP ? 0 : Math.ceil(view.rowHeight * (1 - ROW_FILL));
    raster.paintRow(rows[row], top, computeLaneBands(Math.max(1, bottom - top - gap), rows[row].laneCount));
    y = bottom;
  }
  return raster.image;
}
