// Draws the number of resident warps, and how many of them are waiting, above the time axis.
import type { TraceEventKind } from '../../abi/trace.js';
import { formatCount, countLanes } from '../formatting.js';
import { MUTED_TEXT, TEXT, KINDS, BORDER, UNRECORDED, WAITING } from './colours.js';
import { prepareCanvas } from './dom.js';
import { formatTime } from './format.js';
import type { Launch } from './launch.js';
import { GUTTER, getLinearScale, type View } from './view.js';

const CHART_HEIGHT = 56;
const AXIS_HEIGHT = 22;
const PIXELS_PER_TICK = 110;

/** Time intervals, as flat triples of start, end and number of warps. */
type Intervals = Float64Array;

export interface Occupancy {
  readonly resident: Intervals;
  /** The intervals in which a resident warp's slice was not full, so that its waits are known. */
  readonly recorded: Intervals;
  readonly waiting: Intervals;
  readonly peak: number;
}

export function computeOccupancy({ warps, sites, events }: Launch): Occupancy {
  const isWaiting = sites.map(({ kind }) => KINDS[kind as TraceEventKind].isWaiting);
  const sizes = warps.map(({ lanes }) => countLanes(lanes));
  const waiting: number[] = [];
  events.site.forEach((site, event) => {
    if (!isWaiting[site]) return;
    waiting.push(
      events.startNs[event],
      events.endNs[event],
      countLanes(events.lanes[event]) / sizes[events.warp[event]],
    );
  });
  const changes = warps.flatMap(({ startNs, endNs }) => [
    [startNs, 1],
    [endNs, -1],
  ]);
  let [resident, peak] = [0, 0];
  for (const [, change] of changes.sort((a, b) => a[0] - b[0])) peak = Math.max(peak, (resident += change));
  return {
    resident: Float64Array.from(warps.flatMap(({ startNs, endNs }) => [startNs, endNs, 1])),
    recorded: Float64Array.from(
      warps.flatMap(({ startNs, recordedUntilNs }) => [startNs, recordedUntilNs, 1]),
    ),
    waiting: Float64Array.from(waiting),
    peak,
  };
}

/** Returns the mean number of warps that `intervals` has in each column of pixels. */
function computeColumnMeans(intervals: Intervals, view: View): Float64Array {
  const { originNs, pixelsPerNs } = getLinearScale(view);
  const steps = new Float64Array(view.width + 2);
  const addStep = (ns: number, change: number): void => {
    const x = Math.min(view.width, Math.max(0, (ns - originNs) * pixelsPerNs));
    const column = Math.floor(x);
    steps[column] += change * (column + 1 - x);
    steps[column + 1] += change * (x - column);
  };
  for (let index = 0; index < intervals.length; index += 3) {
    addStep(intervals[index], intervals[index + 2]);
    addStep(intervals[index + 1], -intervals[index + 2]);
  }
  for (let x = 1; x < view.width; x++) steps[x] += steps[x - 1];
  return steps;
}

function drawAxis(context: CanvasRenderingContext2D, { time, width, launch }: View): void {
  const y = CHART_HEIGHT + AXIS_HEIGHT / 2 + 1;
  const ticks = time.ticks(Math.max(3, width / PIXELS_PER_TICK));
  context.fillStyle = BORDER;
  context.fillRect(GUTTER, CHART_HEIGHT, width, 1);
  context.fillStyle = MUTED_TEXT;
  context.fillText(launch.isSimulated ? 'Simulated time' : 'Time', 12, y);
  for (const tick of ticks) {
    const [x, label] = [Math.round(time(tick)), formatTime(tick, ticks[1] - ticks[0], time.domain()[1])];
    context.fillRect(GUTTER + x, CHART_HEIGHT, 1, AXIS_HEIGHT - 5);
    if (x + context.measureText(label).width + 4 < width) context.fillText(label, GUTTER + x + 4, y);
  }
}

export function drawOccupancy(
  canvas: HTMLCanvasElement,
  view: View,
  { resident, recorded, waiting, peak }: Occupancy,
): void {
  const context = prepareCanvas(canvas, GUTTER + view.width, CHART_HEIGHT + AXIS_HEIGHT);
  const [residentMeans, recordedMeans, waitingMeans] = [resident, recorded, waiting].map((intervals) =>
    computeColumnMeans(intervals, view),
  );
  const fillColumns = (colour: string, getWarpCount: (x: number) => number): void => {
    context.fillStyle = colour;
    for (let x = 0; x < view.width; x++)
      context.fillRect(GUTTER + x, CHART_HEIGHT, 1, (-getWarpCount(x) / peak) * (CHART_HEIGHT - 2));
  };
  fillColumns(UNRECORDED, (x) => residentMeans[x]);
  fillColumns(WAITING, (x) => recordedMeans[x]);
  fillColumns(KINDS.round.colour, (x) => recordedMeans[x] - waitingMeans[x]);
  context.fillStyle = TEXT;
  context.fillText('Occupancy', 12, 10);
  context.fillStyle = MUTED_TEXT;
  context.fillText(`up to ${formatCount(peak, 'warp')}`, 12, 26);
  context.fillText('orange: waiting', 12, 42);
  drawAxis(context, view);
}
