// Formats lanes, events and counts for the page, the Chrome trace and the command.
import type { TraceSite } from '../abi/trace.js';

export function countLanes(lanes: number): number {
  let count = 0;
  for (let rest = lanes | 0; rest !== 0; rest &= rest - 1) count++;
  return count;
}

export function formatLaneMask(lanes: number): string {
  return `0x${lanes.toString(16).padStart(8, '0')}`;
}

export function formatEventName(site: TraceSite, round: number | undefined): string {
  return site.kind === 'round' ? `round ${round}` : site.name;
}

/** Formats `count` with `noun` or `plural`, as in "1 warp" and "1,024 warps". */
export function formatCount(count: number, noun: string, plural = `${noun}s`): string {
  return `${count.toLocaleString('en-US')} ${count === 1 ? noun : plural}`;
}
