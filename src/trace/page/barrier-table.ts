// The table of the barriers in view, which can be sorted by any column.
import { formatCount } from '../formatting.js';
import { createElement, fillPanel, setAction } from './dom.js';
import { formatTime, formatWarpName } from './format.js';
import { getEventName, type Launch } from './launch.js';

/** Rows are added in batches as the table is scrolled, since a launch can have a million barriers. */
const ROWS_PER_BATCH = 100;

interface Column {
  readonly title: string;
  getSortKey(barrier: number): number;
  getText(barrier: number): string;
}

function defineColumns(launch: Launch): Column[] {
  const { barriers, events, warps, sites, isSimulated } = launch;
  const { first, last, round, isPartial } = barriers;
  const absences = new Map(launch.absences);
  const getDelay = (barrier: number): number =>
    absences.has(barrier) ? Infinity : events.startNs[last[barrier]] - events.startNs[first[barrier]];
  const describeLastArrival = (barrier: number): string => {
    const absent = absences.get(barrier);
    if (absent) return `${formatCount(absent.length, 'warp')} never arrived`;
    const warp = warps[events.warp[last[barrier]]];
    return `${formatWarpName(warp)} on SM ${warp.sm}${isPartial[barrier] ? ' *' : ''}`;
  };
  const columns: Column[] = [
    {
      title: 'Barrier',
      getSortKey: (barrier) => barrier,
      getText: (barrier) =>
        `${getEventName(launch, last[barrier])}, line ${sites[events.site[last[barrier]]].line}`,
    },
    {
      title: 'Round',
      getSortKey: (barrier) => round[barrier],
      getText: (barrier) => (round[barrier] < 0 ? '' : String(round[barrier])),
    },
    {
      title: 'Last arrival',
      getSortKey: (barrier) => events.warp[last[barrier]],
      getText: describeLastArrival,
    },
    {
      title: isSimulated ? 'Late by (simulated)' : 'Late by',
      getSortKey: (barrier) => -getDelay(barrier),
      getText: (barrier) => (absences.has(barrier) ? 'never opened' : formatTime(getDelay(barrier))),
    },
  ];
  return sites.some(({ kind }) => kind === 'round')
    ? columns
    : columns.filter(({ title }) => title !== 'Round');
}

export class BarrierTable {
  readonly #launch: Launch;
  readonly #selectEvent: (event: number) => void;
  readonly #columns: Column[];
  #sortColumn: Column;
  #direction = 1;
  #inView: number[] = [];

  constructor(launch: Launch, selectEvent: (event: number) => void) {
    this.#launch = launch;
    this.#selectEvent = selectEvent;
    this.#columns = defineColumns(launch);
    this.#sortColumn = this.#columns.at(launch.absences.length > 0 ? -1 : 0)!;
  }

  /** Lists the barriers whose last arrival is between `fromNs` and `toNs`. */
  showRange([fromNs, toNs]: readonly number[]): void {
    const { barriers, events } = this.#launch;
    this.#inView = [];
    barriers.last.forEach((event, barrier) => {
      if (events.startNs[event] >= fromNs && events.startNs[event] <= toNs) this.#inView.push(barrier);
    });
    this.#renderTable();
  }

  #renderTable(): void {
    const [column, direction] = [this.#sortColumn, this.#direction];
    const sorted = this.#inView.toSorted((a, b) => direction * (column.getSortKey(a) - column.getSortKey(b)));
    const body = createElement('tbody', '');
    const appendBatch = (): void =>
      body.append(
        ...sorted
          .slice(body.rows.length, body.rows.length + ROWS_PER_BATCH)
          .map((each) => this.#createRow(each)),
      );
    appendBatch();
    const head = createElement(
      'thead',
      '',
      createElement('tr', '', ...this.#columns.map((each) => this.#createHeading(each))),
    );
    const scroller = createElement('div', 'scrolls', createElement('table', '', head, body));
    scroller.onscroll = () => {
      if (scroller.scrollTop + 2 * scroller.clientHeight > scroller.scrollHeight) appendBatch();
    };
    const { barriers, absences } = this.#launch;
    const unopened = new Map(absences);
    const isAnyPartial = sorted.some((barrier) => barriers.isPartial[barrier] && !unopened.has(barrier));
    const note = `${formatCount(sorted.length, 'barrier')} in view.${isAnyPartial ? ' A * means the last of the recorded arrivals.' : ''}`;
    fillPanel('barriers', 'Last arrival at each barrier', note, ...(sorted.length > 0 ? [scroller] : []));
  }

  #createHeading(column: Column): HTMLElement {
    const heading = createElement('th', '', column.title);
    if (column === this.#sortColumn) heading.ariaSort = this.#direction > 0 ? 'ascending' : 'descending';
    return setAction(heading, () => {
      this.#direction = column === this.#sortColumn ? -this.#direction : 1;
      this.#sortColumn = column;
      this.#renderTable();
      document.querySelector<HTMLElement>('#barriers [aria-sort]')!.focus();
    });
  }

  #createRow(barrier: number): HTMLElement {
    const cells = this.#columns.map((column) => createElement('td', '', column.getText(barrier)));
    return setAction(createElement('tr', '', ...cells), () =>
      this.#selectEvent(this.#launch.barriers.last[barrier]),
    );
  }
}
