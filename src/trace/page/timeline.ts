// Draws the timeline, and finds the event under the pointer.
import { countLanes } from '../formatting.js';
import { MUTED_TEXT, TEXT, BORDER, SELECTION } from './colours.js';
import { prepareCanvas } from './dom.js';
import { formatWarpName } from './format.js';
import { getEventName, hasStalled } from './launch.js';
import { paintRows } from './raster.js';
import { GUTTER, ROW_FILL, getRowAt, getRowTop, type View } from './view.js';

const TEXT_HEIGHT = 13;
const MIN_LABEL_WIDTH = 24;
const HIT_RADIUS_PIXELS = 3;
const DASH_LENGTH = 4;

const rowsImage = document.createElement('canvas');

/** Returns the vertical position in a row, from 0 to 1, of the middle of the first run of lanes in the mask `lanes`. */
function getLaneMidpoint(lanes: number, laneCount: number): number {
  const lowest = lanes & -lanes;
  return (countLanes(lowest - 1) + countLanes(lanes & ~(lanes + lowest)) / 2) / laneCount;
}

function labelEvents(
  context: CanvasRenderingContext2D,
  view: View,
  warp: number,
  laneCount: number,
  top: number,
): void {
  const { launch, time, width, rowHeight } = view;
  const { startNs, endNs, lanes } = launch.events;
  const [minNs, end] = [time.invert(MIN_LABEL_WIDTH) - time.invert(0), launch.firstEvents[warp + 1]];
  const labels: { left: number; y: number }[] = [];
  // Backwards, since of two labels that would overlap, that of the event painted on top is drawn.
  for (let event = end - 1; event >= launch.firstEvents[warp]; event--) {
    const isMark = endNs[event] === startNs[event];
    // A label ends where the next event may paint over it.
    const nextNs = event + 1 < end && lanes[event + 1] & lanes[event] ? startNs[event + 1] : Infinity;
    const untilNs = isMark ? nextNs : Math.min(endNs[event], nextNs);
    if (untilNs - startNs[event] < minNs || time(endNs[event]) < 0) continue;
    const [left, name] = [Math.max(0, time(startNs[event])) + 4, getEventName(launch, event)];
    const right = left + context.measureText(name).width;
    if (right > Math.min(width, time(untilNs))) continue;
    const y = Math.max(TEXT_HEIGHT / 2, getLaneMidpoint(lanes[event], laneCount) * rowHeight * ROW_FILL);
    if (labels.some((label) => label.left < right && Math.abs(label.y - y) < TEXT_HEIGHT)) continue;
    labels.push({ left, y });
    context.fillText(name, GUTTER + left, top + y);
  }
}

function labelRows(context: CanvasRenderingContext2D, view: View): void {
  const { launch, rowHeight, height, width } = view;
  const { rows } = launch;
  const [first, canFitText] = [getRowAt(view, 0), rowHeight >= TEXT_HEIGHT];
  for (let row = first, freeFrom = -Infinity; row < rows.length && getRowTop(view, row) < height; row++) {
    const [{ sm, warps, laneCount }, top] = [rows[row], getRowTop(view, row)];
    const middle = Math.max(TEXT_HEIGHT / 2, top + Math.max(rowHeight * ROW_FILL, TEXT_HEIGHT) / 2);
    if ((row === first || rows[row - 1].sm !== sm) && top >= freeFrom) {
      context.fillStyle = BORDER;
      context.fillRect(0, top - 1, canFitText ? GUTTER + width : GUTTER, 1);
      context.fillStyle = TEXT;
      context.fillText(`SM ${sm}`, 12, middle);
      freeFrom = top + (canFitText ? 0 : 2 * TEXT_HEIGHT);
    }
    if (!canFitText || (top + rowHeight < 2 * TEXT_HEIGHT && top < 0)) continue;
    context.fillStyle = MUTED_TEXT;
    const name =
      warps.length === 1 ? formatWarpName(launch.warps[warps[0]]) : `${warps.length} successive warps`;
    context.fillText(name, 60, middle, GUTTER - 64);
    context.fillStyle = TEXT;
    for (const warp of warps) labelEvents(context, view, warp, laneCount, top);
  }
}

export function findEventRow({ launch }: View, event: number): number {
  return launch.rows.findIndex(({ warps }) => warps.includes(launch.events.warp[event]));
}

function outlineEvent(context: CanvasRenderingContext2D, view: View, event: number): void {
  const { startNs, endNs } = view.launch.events;
  const [left, right] = [view.time(startNs[event]), view.time(endNs[event])];
  if (right < 0 || left > view.width) return;
  const [from, to] = [Math.max(0, left), Math.min(view.width, right)];
  context.strokeStyle = SELECTION;
  context.lineWidth = 2;
  context.strokeRect(
    GUTTER + from - 1,
    getRowTop(view, findEventRow(view, event)) + 1,
    to - from + 3,
    view.rowHeight * ROW_FILL - 1,
  );
}

/** Marks the last record of a launch that stalled. To its right, the events are known only not to have ended. */
function markLastRecord(context: CanvasRenderingContext2D, { launch, time, height }: View): void {
  const x = Math.round(time(launch.durationNs));
  if (!hasStalled(launch) || x < 0) return;
  context.fillStyle = TEXT;
  for (let y = 0; y < height; y += 2 * DASH_LENGTH) context.fillRect(GUTTER + x, y, 1, DASH_LENGTH);
}

export function drawTimeline(canvas: HTMLCanvasElement, view: View, selected: number | undefined): void {
  const context = prepareCanvas(canvas, GUTTER + view.width, view.height);
  [rowsImage.width, rowsImage.height] = [view.width, view.height];
  rowsImage.getContext('2d')!.putImageData(paintRows(view), 0, 0);
  context.imageSmoothingEnabled = false;
  context.drawImage(rowsImage, GUTTER, 0);
  markLastRecord(context, view);
  labelRows(context, view);
  if (selected !== undefined) outlineEvent(context, view, selected);
}

/**
 * Returns the innermost event at `x` and `y`. Among overlapping events it prefers one that has the lane under the
 * pointer.
 */
export function findEventAt(view: View, x: number, y: number): number | undefined {
  const { launch, time } = view;
  const { startNs, endNs, lanes } = launch.events;
  const row = getRowAt(view, y);
  const laneCount = launch.rows[row]?.laneCount ?? 0;
  const lane = Math.floor(((y - getRowTop(view, row)) / (view.rowHeight * ROW_FILL)) * laneCount);
  const [fromNs, toNs] = [
    time.invert(x - GUTTER - HIT_RADIUS_PIXELS),
    time.invert(x - GUTTER + HIT_RADIUS_PIXELS),
  ];
  let inRow: number | undefined;
  let inLane: number | undefined;
  for (const warp of launch.rows[row]?.warps ?? []) {
    for (let event = launch.firstEvents[warp]; event < launch.firstEvents[warp + 1]; event++) {
      if (startNs[event] > toNs || endNs[event] < fromNs) continue;
      inRow = event;
      if (lane < laneCount && (lanes[event] >>> lane) & 1) inLane = event;
    }
  }
  return inLane ?? inRow;
}
