// The colour of each kind of event: blue and green for work, orange and red for waiting.
import type { TraceEventKind, TraceSite } from '../../abi/trace.js';

export const DARK_THEME = matchMedia('(prefers-color-scheme: dark)');

/** In both themes, text is legible on every other colour. */
function selectColour(light: string, dark: string): string {
  return DARK_THEME.matches ? dark : light;
}

export const TEXT = selectColour('#1d2430', '#eef1f6');
export const MUTED_TEXT = selectColour('#5a6474', '#a3adbd');
export const BORDER = selectColour('#b5bcc8', '#4b5566');
export const RUNNING = selectColour('#cfdff2', '#2a3850');
export const WAITING = selectColour('#f2a33c', '#b0640e');
export const UNRECORDED = selectColour('#e6e6e6', '#33363c');
export const SELECTION = selectColour('#d6133a', '#ff5c7a');

const SPANS = DARK_THEME.matches
  ? ['#2f6ac0', '#1c8264', '#6f54c4', '#567f1f', '#187c96', '#4c5ba3']
  : ['#5b9bf0', '#4cc2a0', '#a48cf0', '#8fc24c', '#45bcd9', '#7f8fd1'];

export const KINDS: Record<TraceEventKind, { colour: string; label: string; isWaiting?: true }> = {
  mark: { colour: TEXT, label: 'mark' },
  span: { colour: SPANS[0], label: 'span' },
  round: { colour: selectColour('#94bbea', '#40689c'), label: 'iterate round' },
  lock: { colour: selectColour('#d98ad0', '#96458c'), label: 'holding a lock' },
  'grid barrier': { colour: WAITING, label: 'in a grid barrier', isWaiting: true },
  'block barrier': {
    colour: selectColour('#f5d565', '#877012'),
    label: 'in a block barrier',
    isWaiting: true,
  },
  wait: { colour: selectColour('#ee8272', '#b0402f'), label: 'waiting', isWaiting: true },
  sleep: { colour: selectColour('#c9ab8d', '#7d6043'), label: 'asleep', isWaiting: true },
};

/** Returns the colour and legend label of each of `sites`. Spans are distinguished by name. */
export function getSiteStyles(sites: readonly TraceSite[]): { colour: string; label: string }[] {
  const names = [...new Set(sites.filter(({ kind }) => kind === 'span').map(({ name }) => name))];
  return sites.map(({ kind, name }) =>
    kind === 'span'
      ? { colour: SPANS[names.indexOf(name) % SPANS.length], label: name }
      : KINDS[kind as TraceEventKind],
  );
}

/** Converts `colour`, written as `#rrggbb`, to a little-endian word of `ImageData`. */
export function toPixel(colour: string): number {
  const rgb = parseInt(colour.slice(1), 16);
  return (0xff000000 | ((rgb & 0xff) << 16) | (rgb & 0xff00) | (rgb >> 16)) >>> 0;
}
