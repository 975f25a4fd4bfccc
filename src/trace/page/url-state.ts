// Keeps the view in the URL's fragment, so that Back, a reload and a shared link all restore it.

export interface ViewState {
  /** The launch's number. */
  readonly launch?: number;
  /** The visible times, in nanoseconds. */
  readonly from?: number;
  readonly to?: number;
  readonly event?: number;
}

/** Browsers limit how often the URL may change. */
const WRITE_DELAY_MS = 200;

let pendingWrite: { readonly timer: number; readonly state: ViewState } | undefined;

function formatFragment(state: ViewState): string {
  const entries = Object.entries(state).flatMap(([name, value]) =>
    value === undefined ? [] : [[name, String(value)]],
  );
  return `#${new URLSearchParams(entries)}`;
}

function takePendingState(): ViewState | undefined {
  const state = pendingWrite?.state;
  clearTimeout(pendingWrite?.timer);
  pendingWrite = undefined;
  return state;
}

function flushViewState(): void {
  const state = takePendingState();
  if (state) history.replaceState(null, '', formatFragment(state));
}

/** Returns the state in the URL, which replaces any that has yet to be written. */
export function readViewState(): ViewState {
  takePendingState();
  const entries = [...new URLSearchParams(location.hash.slice(1))].map(
    ([name, text]) => [name, Number(text)] as const,
  );
  return Object.fromEntries(entries.filter(([, value]) => Number.isFinite(value)));
}

/** Updates the current history entry. */
export function replaceViewState(state: ViewState): void {
  takePendingState();
  pendingWrite = { state, timer: setTimeout(flushViewState, WRITE_DELAY_MS) };
}

/** Adds a history entry. */
export function pushViewState(state: ViewState): void {
  flushViewState();
  history.pushState(null, '', formatFragment(state));
}
