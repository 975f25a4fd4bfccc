// Shows one launch, and handles zooming, scrolling, clicks and keys.
import { scaleLinear, type ScaleLinear } from 'd3-scale';
import { select } from 'd3-selection';
import { zoom, zoomIdentity, zoomTransform } from 'd3-zoom';
import { formatCount } from '../formatting.js';
import { BarrierTable } from './barrier-table.js';
import { getSiteStyles, RUNNING, UNRECORDED } from './colours.js';
import { getElement, createElement } from './dom.js';
import { showFailure } from './failure.js';
import { findInitialEvent, findNearestEvent, type Launch } from './launch.js';
import { drawOccupancy, computeOccupancy, type Occupancy } from './occupancy.js';
import { formatDuration } from './overview.js';
import { highlightLine, showEvent, showSource } from './panels.js';
import { drawTimeline, findEventAt, findEventRow } from './timeline.js';
import { replaceViewState, type ViewState } from './url-state.js';
import { GUTTER, type View } from './view.js';

/** A line of pixels for each lane, and a gap. */
const LANES_ROW_HEIGHT = 36;
const MAX_ROWS_FOR_LANES = 64;
const MIN_VIEW_NS = 10;
/** Extends the time axis, so that the label of a final mark fits. */
const TIME_MARGIN = 1.05;
/** The share of the view by which a key pans. */
const PAN_SHARE = 0.2;
const CONTROLS =
  'Wheel or + and - to zoom, drag or A and D to pan, F to fit the selection, 0 for the whole launch. Arrows move between events and warps.';

function showHeader(launch: Launch): void {
  const { kernel, device, blocks, threadsPerBlock, isSimulated, warps } = launch;
  document.title = `${kernel} · Warpstep trace`;
  getElement('simulated').hidden = !isSimulated;
  getElement('summary').textContent = [
    device,
    `${formatCount(blocks, 'block')} of ${formatCount(threadsPerBlock, 'thread')}`,
    formatDuration(launch),
    formatCount(launch.events.site.length, 'event'),
  ].join(' · ');
  const styles = [{ colour: RUNNING, label: 'resident' }, ...getSiteStyles(launch.sites)];
  if (warps.some(({ dropped }) => dropped > 0)) styles.push({ colour: UNRECORDED, label: 'not recorded' });
  const entries = [...new Map(styles.map((style) => [style.label + style.colour, style])).values()].map(
    ({ colour, label }) => {
      const swatch = createElement('i', '');
      swatch.style.background = colour;
      return createElement('span', '', swatch, label);
    },
  );
  getElement('legend').replaceChildren(...entries);
}

export class Viewer {
  readonly #canvas = getElement<HTMLCanvasElement>('timeline');
  readonly #scroller = getElement('scroller');
  readonly #rows = getElement<HTMLSelectElement>('rows');
  readonly #surface = select(this.#canvas);
  readonly #zoom = zoom<HTMLCanvasElement, unknown>();
  #launch!: Launch;
  #occupancy!: Occupancy;
  #barriers!: BarrierTable;
  #selected: number | undefined;
  #isDrawScheduled = false;
  #listedTimes = '';
  readonly #keyActions: Partial<Record<string, () => void>> = {
    '+': () => this.#zoom.scaleBy(this.#surface, 2),
    '=': () => this.#zoom.scaleBy(this.#surface, 2),
    '-': () => this.#zoom.scaleBy(this.#surface, 0.5),
    0: () => this.#resetZoom(),
    a: () => this.#panView(-PAN_SHARE),
    d: () => this.#panView(PAN_SHARE),
    f: () => this.#zoomToSelection(),
    arrowleft: () => this.#stepEvent(-1),
    arrowright: () => this.#stepEvent(1),
    arrowup: () => this.#stepRow(-1),
    arrowdown: () => this.#stepRow(1),
  };

  constructor() {
    this.#zoom
      .filter((event: MouseEvent) => !event.button && !(event.offsetX < GUTTER))
      .on('zoom', () => this.#scheduleDraw());
    this.#surface.call(this.#zoom);
    this.#canvas.onclick = ({ offsetX, offsetY }) =>
      this.#selectEvent(findEventAt(this.#getView(), offsetX, offsetY));
    addEventListener('keydown', (event) => this.#handleKey(event));
    this.#scroller.onscroll = this.#rows.onchange = () => this.#scheduleDraw();
    getElement('reset').onclick = () => this.#resetZoom();
    new ResizeObserver(() => this.#scheduleDraw()).observe(this.#scroller);
  }

  showLaunch(launch: Launch, { from, to, event }: ViewState): void {
    [this.#launch, this.#occupancy, this.#listedTimes] = [launch, computeOccupancy(launch), ''];
    this.#rows.value = launch.rows.length <= MAX_ROWS_FOR_LANES ? 'lanes' : 'all';
    const isValidEvent = event !== undefined && event in launch.events.site;
    this.#selected = isValidEvent ? event : findInitialEvent(launch);
    this.#barriers = new BarrierTable(launch, (each) => this.#revealEvent(each));
    showHeader(launch);
    showFailure(launch, (each) => this.#revealEvent(each));
    showSource(launch, (file, line) => this.#stepThroughLine(file, line));
    this.#resetZoom();
    this.#drawFrame();
    if (this.#selected === undefined) showEvent(launch, undefined);
    else this.#revealEvent(this.#selected);
    if (from !== undefined && to !== undefined) this.#showTimes(from, to);
    if (launch.failure) highlightLine(launch.failure.file, launch.failure.line);
  }

  /** Zooms and pans, as far as the launch allows, to show the times from `fromNs` to `toNs`. */
  #showTimes(fromNs: number, toNs: number): void {
    const scale = this.#getUnzoomedScale();
    this.#zoom.scaleTo(this.#surface, scale.domain()[1] / Math.max(MIN_VIEW_NS, toNs - fromNs));
    this.#zoom.translateTo(this.#surface, scale((fromNs + toNs) / 2), 0);
  }

  #panView(share: number): void {
    const [fromNs, toNs] = this.#getView().time.domain();
    const shiftNs = share * (toNs - fromNs);
    this.#showTimes(fromNs + shiftNs, toNs + shiftNs);
  }

  #zoomToSelection(): void {
    if (this.#selected === undefined) return;
    const { startNs, endNs } = this.#launch.events;
    const [fromNs, toNs] = [startNs[this.#selected], endNs[this.#selected]];
    const marginNs = Math.max(MIN_VIEW_NS, (toNs - fromNs) * PAN_SHARE);
    this.#showTimes(fromNs - marginNs, toNs + marginNs);
    this.#revealEvent(this.#selected);
  }

  #resetZoom(): void {
    this.#surface.call((surface) => this.#zoom.transform(surface, zoomIdentity));
  }

  /** Returns the scale from nanoseconds to canvas pixels, before any zoom. */
  #getUnzoomedScale(): ScaleLinear<number, number> {
    const right = Math.max(GUTTER + 1, this.#scroller.clientWidth);
    return scaleLinear([0, Math.max(MIN_VIEW_NS, this.#launch.endNs * TIME_MARGIN)], [GUTTER, right]);
  }

  #getView(): View {
    const [launch, unzoomed] = [this.#launch, this.#getUnzoomedScale()];
    const [width, height] = [unzoomed.range()[1] - GUTTER, Math.max(1, this.#scroller.clientHeight)];
    const fitted = this.#rows.value === 'all' ? height / launch.rows.length : Infinity;
    return {
      launch,
      time: zoomTransform(this.#canvas).rescaleX(unzoomed).range([0, width]),
      width,
      height,
      rowHeight: Math.min(LANES_ROW_HEIGHT, fitted),
      scrollTop: fitted === Infinity ? Math.round(this.#scroller.scrollTop) : 0,
    };
  }

  #scheduleDraw(): void {
    if (!this.#isDrawScheduled) requestAnimationFrame(() => this.#drawFrame());
    this.#isDrawScheduled = true;
  }

  #drawFrame(): void {
    this.#isDrawScheduled = false;
    const view = this.#getView();
    const { launch, width, height, rowHeight, time } = view;
    const extent: [[number, number], [number, number]] = [
      [GUTTER, 0],
      [GUTTER + width, height],
    ];
    this.#zoom
      .extent(extent)
      .translateExtent(extent)
      .scaleExtent([1, this.#getUnzoomedScale().domain()[1] / MIN_VIEW_NS]);
    getElement('spacer').style.height =
      `${Math.max(0, Math.round(launch.rows.length * rowHeight) - height)}px`;
    const rows =
      rowHeight < 1
        ? `A line of pixels shows one warp in ${Math.ceil(1 / rowHeight)}.`
        : 'Each row is a warp, with lane 0 at its top.';
    getElement('help').textContent = `${rows} ${CONTROLS}`;
    drawOccupancy(getElement('occupancy'), view, this.#occupancy);
    drawTimeline(this.#canvas, view, this.#selected);
    const [from, to] = zoomTransform(this.#canvas).k > 1 ? time.domain().map(Math.round) : [];
    replaceViewState({ launch: launch.number, from, to, event: this.#selected });
    if (this.#listedTimes === String(time.domain())) return;
    this.#listedTimes = String(time.domain());
    this.#barriers.showRange(time.domain());
  }

  #selectEvent(event: number | undefined): void {
    if (event === undefined) return;
    this.#selected = event;
    showEvent(this.#launch, event);
    this.#scheduleDraw();
  }

  /** Selects `event`, and scrolls to it if it is outside the view. */
  #revealEvent(event: number): void {
    const view = this.#getView();
    const [top, startNs] = [findEventRow(view, event) * view.rowHeight, view.launch.events.startNs[event]];
    if (top < view.scrollTop || top + view.rowHeight > view.scrollTop + view.height)
      this.#scroller.scrollTop = top - view.height / 2;
    if (view.time(startNs) < 0 || view.time(startNs) > view.width)
      this.#zoom.translateTo(this.#surface, this.#getUnzoomedScale()(startNs), 0);
    this.#selectEvent(event);
  }

  #stepEvent(step: number): void {
    const next = (this.#selected ?? NaN) + step;
    if (next in this.#launch.events.site) this.#revealEvent(next);
  }

  /** Selects the event closest in time in the next row, in the direction `step`, that has any. */
  #stepRow(step: number): void {
    if (this.#selected === undefined) return;
    const launch = this.#launch;
    const { startNs } = launch.events;
    const ns = startNs[this.#selected];
    for (let row = findEventRow(this.#getView(), this.#selected) + step; launch.rows[row]; row += step) {
      const candidates = launch.rows[row].warps.flatMap((warp) => findNearestEvent(launch, warp, ns) ?? []);
      candidates.sort((a, b) => Math.abs(startNs[a] - ns) - Math.abs(startNs[b] - ns));
      if (candidates.length > 0) return this.#revealEvent(candidates[0]);
    }
  }

  /** Selects the next event after the selected one that was recorded at `line` of `file`. */
  #stepThroughLine(file: string, line: number): void {
    const { sites, events } = this.#launch;
    const isOnLine = sites.map((site) => site.file === file && site.line === line);
    const next = events.site.findIndex((site, event) => isOnLine[site] && event > (this.#selected ?? -1));
    this.#revealEvent(next >= 0 ? next : events.site.findIndex((site) => isOnLine[site]));
  }

  #handleKey(event: KeyboardEvent): void {
    const { key, ctrlKey, metaKey, altKey, target } = event;
    const action = this.#keyActions[key.toLowerCase()];
    if (!action || ctrlKey || metaKey || altKey || target instanceof HTMLSelectElement) return;
    event.preventDefault();
    action();
  }
}
