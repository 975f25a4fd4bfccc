// Starts the page: reads the trace that is embedded in it, and shows the chosen launch.
import { DATA_ELEMENT, type PageData } from '../page-data.js';
import { DARK_THEME } from './colours.js';
import { getElement, createElement } from './dom.js';
import { openLaunch } from './launch.js';
import { describeLaunch, highlightLaunch, showOverview } from './overview.js';
import { pushViewState, readViewState } from './url-state.js';
import { Viewer } from './viewer.js';

async function startViewer({ launches, losses, texts }: PageData): Promise<void> {
  const notes = launches.length > 0 ? losses : ['No kernel was traced.', ...losses];
  for (const note of notes) getElement('losses').append(createElement('li', '', note));
  if (launches.length === 0) return;
  const launchSelect = getElement<HTMLSelectElement>('launch');
  for (const launch of launches) launchSelect.add(new Option(describeLaunch(launch)));
  let viewer: Viewer | undefined;
  let requestCount = 0;

  /** Shows what the URL names, and otherwise the first launch that failed. */
  async function showRequestedView(): Promise<void> {
    const [state, request] = [readViewState(), ++requestCount];
    const chosen =
      launches.find(({ number }) => number === state.launch) ??
      launches.find(({ failure }) => failure) ??
      launches[0];
    const launch = await openLaunch(chosen, texts);
    if (request !== requestCount) return;
    launchSelect.selectedIndex = launches.indexOf(chosen);
    highlightLaunch(launchSelect.selectedIndex);
    (viewer ??= new Viewer()).showLaunch(launch, state);
  }

  function selectLaunch(index: number): void {
    pushViewState({ launch: launches[index].number });
    void showRequestedView();
  }

  showOverview(launches, selectLaunch);
  launchSelect.onchange = () => selectLaunch(launchSelect.selectedIndex);
  addEventListener('popstate', () => void showRequestedView());
  // The canvases' colours are fixed at load, and the URL restores the view.
  DARK_THEME.onchange = () => location.reload();
  await showRequestedView();
}

addEventListener('DOMContentLoaded', () => {
  const data = JSON.parse(getElement(DATA_ELEMENT).textContent) as PageData;
  void startViewer(data).then(() => (document.body.ariaBusy = 'false'));
});
