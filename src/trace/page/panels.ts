// The panels beside the timeline: one event's lanes, and the source.
import { WARP_SIZE } from '../../abi/scalars.js';
import type { LineShare } from '../model.js';
import { formatCount, countLanes } from '../formatting.js';
import { createElement, fillPanel, getElement, setAction } from './dom.js';
import { getBaseName, formatTime, formatWarpName } from './format.js';
import { getEventName, type Launch } from './launch.js';

const CONTEXT_LINES = 12;

type LineHandler = (file: string, line: number) => void;

function formatLaunchTime({ isSimulated }: Launch, ns: number, stepNs?: number): string {
  return `${formatTime(ns, stepNs)}${isSimulated ? ' (simulated)' : ''}`;
}

function getLineKey(file: string, line: number): string {
  return `${line} ${file}`;
}

export function highlightLine(file: string, line: number): void {
  const key = getLineKey(file, line);
  for (const row of getElement('source').querySelectorAll('tr')) {
    row.classList.toggle('selected', row.dataset.line === key);
    if (row.dataset.line === key) row.cells[0].scrollIntoView({ block: 'center' });
  }
}

export function showEvent(launch: Launch, event: number | undefined): void {
  if (event === undefined)
    return fillPanel('event', 'No events', 'This kernel has no marks, spans, barriers, locks or sleeps.');
  const { site, warp, lanes, startNs, endNs, cycle, cycles, isUnfinished } = launch.events;
  const [{ kind, file, line }, owner] = [launch.sites[site[event]], launch.warps[warp[event]]];
  const cells = Array.from({ length: WARP_SIZE }, (_, lane) => {
    const state = (lanes[event] >>> lane) & 1 ? 'active' : (owner.lanes >>> lane) & 1 ? 'idle' : 'absent';
    return Object.assign(createElement('span', state, String(lane)), { title: `lane ${lane}: ${state}` });
  });
  const length = `${formatLaunchTime(launch, endNs[event] - startNs[event])}, ${formatCount(cycles[event], 'cycle')}`;
  const durationText =
    kind === 'mark' ? '' : isUnfinished[event] ? ', with no end recorded' : `, for ${length}`;
  fillPanel(
    'event',
    `${getEventName(launch, event)}: ${countLanes(lanes[event])} of ${WARP_SIZE} lanes`,
    `${kind} at ${getBaseName(file)}:${line} · SM ${owner.sm} · ${formatWarpName(owner)}`,
    createElement(
      'p',
      '',
      `At ${formatLaunchTime(launch, startNs[event], 1)}, cycle ${cycle[event].toLocaleString('en-US')}${durationText}`,
    ),
    createElement('div', 'lanes', ...cells),
  );
  highlightLine(file, line);
}

function createShareCell(counts: LineShare | undefined): HTMLElement {
  if (!counts) return createElement('td', 'share');
  const percent = Math.round(100 * counts.share);
  const cell = createElement('td', 'share', `${percent}%`);
  cell.title = `${formatCount(counts.visits, 'visit')} by a warp`;
  cell.style.background = `linear-gradient(to right, var(--active-share) ${percent}%, var(--idle-share) ${percent}%)`;
  return cell;
}

function createSourceRows(
  launch: Launch,
  file: string,
  text: string,
  selectLine: LineHandler,
): HTMLElement[] {
  const shares = new Map(launch.lines.filter((each) => each.file === file).map((each) => [each.line, each]));
  const failedLine = launch.failure?.file === file ? launch.failure.line : undefined;
  const notableLines = failedLine ? [...shares.keys(), failedLine] : [...shares.keys()];
  if (notableLines.length === 0) return [];
  const eventLines = new Set(launch.sites.filter((site) => site.file === file).map(({ line }) => line));
  const first = Math.max(1, Math.min(...notableLines) - CONTEXT_LINES);
  const shown = text
    .split(/\r\n|[\n\r\u2028\u2029]/)
    .slice(first - 1, Math.max(...notableLines) + CONTEXT_LINES);
  const title = Object.assign(createElement('th', '', getBaseName(file)), { colSpan: 3, title: file });
  const rows = shown.map((code, index) => {
    const line = first + index;
    const row = createElement(
      'tr',
      line === failedLine ? 'failed' : '',
      createShareCell(shares.get(line)),
      createElement('td', 'number', String(line)),
      createElement('td', 'code', code),
    );
    row.dataset.line = getLineKey(file, line);
    return eventLines.has(line) ? setAction(row, () => selectLine(file, line)) : row;
  });
  return [createElement('tr', '', title), ...rows];
}

export function showSource(launch: Launch, selectLine: LineHandler): void {
  const rows = launch.sources.flatMap(([file, text]) => createSourceRows(launch, file, text, selectLine));
  fillPanel(
    'source',
    'Active lanes by line',
    `The share of a warp's 32 lanes that ran a line together${launch.isSimulated ? '' : ', for lines with events'}. An underlined number leads to its line's events.`,
    createElement('div', 'scrolls', createElement('table', '', ...rows)),
  );
}
