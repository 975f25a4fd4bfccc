// The banner of a launch that failed: its error, and who never arrived at a barrier.
import { countLanes, formatCount } from '../formatting.js';
import type { AbsentWarp } from '../page-data.js';
import { createElement, getElement, setAction } from './dom.js';
import { getBaseName, formatWarpName } from './format.js';
import { findLastEvent, getEventName, hasStalled, type Launch } from './launch.js';

const MAX_LISTED_BARRIERS = 3;
const MAX_LISTED_WARPS = 4;

function describeEventSite(launch: Launch, event: number): string {
  const { file, line } = launch.sites[launch.events.site[event]];
  return `${getEventName(launch, event)} at ${getBaseName(file)}:${line}`;
}

function createAbsentWarpItem(
  launch: Launch,
  { warp, lanes }: AbsentWarp,
  selectEvent: (event: number) => void,
): HTMLElement {
  const owner = launch.warps[warp];
  const name = `${formatWarpName(owner)} (${formatCount(countLanes(lanes), 'lane')})`;
  const event = findLastEvent(launch, warp, lanes);
  if (event === undefined) return createElement('li', '', `${name} recorded nothing after its start.`);
  const relation = launch.events.isUnfinished[event] ? 'was in' : 'was last seen at';
  const item = createElement('li', '', `${name} ${relation} ${describeEventSite(launch, event)}.`);
  return setAction(item, () => selectEvent(event));
}

export function showFailure(launch: Launch, selectEvent: (event: number) => void): void {
  const { failure, number, kernel, absences, barriers } = launch;
  const banner = getElement('failure');
  banner.hidden = !failure;
  if (!failure) return banner.replaceChildren();
  const { kind, message, file, line, block, thread } = failure;
  const title = `Launch ${number} (${kernel}) failed: ${kind} at ${getBaseName(file)}:${line}, block ${block}, thread ${thread}`;
  const stalls = absences.slice(0, MAX_LISTED_BARRIERS).flatMap(([barrier, warps]) => {
    const blocks = [...new Set(warps.map(({ warp }) => launch.warps[warp].block))];
    const origin = blocks.length === 1 ? `block ${blocks[0]}` : formatCount(blocks.length, 'block');
    const items = warps
      .slice(0, MAX_LISTED_WARPS)
      .map((warp) => createAbsentWarpItem(launch, warp, selectEvent));
    const summary = `${describeEventSite(launch, barriers.last[barrier])} never opened: ${formatCount(warps.length, 'warp')} of ${origin} never arrived.`;
    return [createElement('strong', '', summary), createElement('ul', '', ...items)];
  });
  // The source panel stands in for the code frame that follows.
  const [description] = message.split('\n\n');
  const stallNote = hasStalled(launch)
    ? '\nThe dashed line is the last record. The waits after it are cut off.'
    : '';
  banner.replaceChildren(
    createElement(
      'div',
      '',
      createElement('h2', '', title),
      createElement('pre', '', `${description}${stallNote}`),
    ),
    createElement('div', '', ...stalls),
  );
}
