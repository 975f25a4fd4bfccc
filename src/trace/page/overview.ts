// The bar chart of all launches' durations.
import type { PageLaunch } from '../page-data.js';
import { createElement, getElement } from './dom.js';
import { formatTime } from './format.js';
import { hasStalled } from './launch.js';

export function formatDuration(launch: Pick<PageLaunch, 'durationNs' | 'failure'>): string {
  return `${hasStalled(launch) ? 'over ' : ''}${formatTime(launch.durationNs)}`;
}

export function describeLaunch(launch: PageLaunch): string {
  const { number, kernel, failure } = launch;
  return `Launch ${number}: ${kernel}, ${formatDuration(launch)}${failure ? `, failed (${failure.kind})` : ''}`;
}

/** `selectLaunch` receives an index in `launches`. */
export function showOverview(launches: readonly PageLaunch[], selectLaunch: (index: number) => void): void {
  getElement('overview').hidden = launches.length < 2;
  const slowest = launches.reduce((a, b) => (b.durationNs > a.durationNs ? b : a));
  const bars = document.createDocumentFragment();
  for (const [index, launch] of launches.entries()) {
    const bar = createElement('span', launch.failure ? 'failed' : '');
    bar.title = describeLaunch(launch);
    bar.style.setProperty('--height', `${(100 * launch.durationNs) / (slowest.durationNs || 1)}%`);
    bar.onclick = () => selectLaunch(index);
    bars.append(bar);
  }
  getElement('bars').replaceChildren(bars);
  getElement('slowest').textContent = `Slowest: launch ${slowest.number}, ${formatDuration(slowest)}`;
  getElement('slowest').onclick = () => selectLaunch(launches.indexOf(slowest));
}

export function highlightLaunch(index: number): void {
  const bars = getElement('bars');
  bars.querySelector('.selected')?.classList.remove('selected');
  bars.children[index].classList.add('selected');
}
