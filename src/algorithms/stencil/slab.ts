// One rank's rows of a field that is split along its first axis, with a halo of rows towards each neighbouring rank.
import type { DeviceArray } from 'warpstep';
import type { SlabWindow } from './pass.js';
import type { StencilCommunicator } from './types.js';
import { MAX_INT32 } from './validation.js';

export interface SlabGeometry {
  /** The number of rows of each rank. */
  readonly rowCounts: readonly number[];
  readonly cellsPerRow: number;
  readonly haloRows: number;
  readonly isPeriodic: boolean;
}

/** The buffers and the window of a pass over some of a slab's rows. */
export interface SlabPass {
  readonly sources: DeviceArray[];
  readonly targets: DeviceArray[];
  readonly rowCount: number;
  readonly window: SlabWindow;
}

/** Rows are numbered from the first that this rank owns, so those of the upper halo are negative. */
export class Slab {
  readonly rowCount: number;
  readonly #communicator: StencilCommunicator;
  readonly #geometry: SlabGeometry;
  /** The ranks above and below, or undefined at an edge of the field. */
  readonly #peers: (number | undefined)[];
  readonly #startRow: number;
  readonly #endRow: number;
  /** Two buffers of each field, of which the second is the spare. */
  readonly #buffers: DeviceArray[][];

  /** Copies `fields` to buffers that `resources` frees. */
  constructor(
    communicator: StencilCommunicator,
    geometry: SlabGeometry,
    fields: readonly DeviceArray[],
    resources: DisposableStack,
  ) {
    const { rank, size, device } = (this.#communicator = communicator);
    const { rowCounts, cellsPerRow, haloRows, isPeriodic } = (this.#geometry = geometry);
    this.rowCount = rowCounts[rank];
    this.#peers = [rank - 1, rank + 1].map((peer) =>
      isPeriodic || (peer >= 0 && peer < size) ? (peer + size) % size : undefined,
    );
    this.#startRow = this.#peers[0] === undefined ? 0 : -haloRows;
    this.#endRow = this.rowCount + (this.#peers[1] === undefined ? 0 : haloRows);
    const length = (this.#endRow - this.#startRow) * cellsPerRow;
    this.#buffers = [0, 1].map(() => fields.map(({ type }) => resources.use(device.array(type, length))));
    this.getRows(false, 0, this.rowCount).forEach((rows, field) => rows.write(fields[field]));
  }

  /** Returns the rows from `start` up to `end` of each field's first or spare buffer. */
  getRows(isSpare: boolean, start: number, end: number): DeviceArray[] {
    const [first, last] = [start, end].map((row) => (row - this.#startRow) * this.#geometry.cellsPerRow);
    return this.#buffers[Number(isSpare)].map((buffer) => buffer.subarray(first, last));
  }

  /** Returns the pass that reads the first or spare buffers, and stores the rows from `start` up to `end`. */
  createPass(isFromSpares: boolean, start: number, end: number): SlabPass {
    const { rowCounts, cellsPerRow, haloRows } = this.#geometry;
    const [first, last] = [
      Math.max(start - haloRows, this.#startRow),
      Math.min(end + haloRows, this.#endRow),
    ];
    const sumRows = (rankCount: number): number => rowCounts.slice(0, rankCount).reduce((a, b) => a + b, 0);
    const fieldCellCount = sumRows(rowCounts.length) * cellsPerRow;
    return {
      sources: this.getRows(isFromSpares, first, last),
      targets: this.getRows(!isFromSpares, first, last),
      rowCount: last - first,
      window: {
        startRow: start - first,
        endRow: end - first,
        firstRow: (sumRows(this.#communicator.rank) + first) | 0,
        fieldCellCount: fieldCellCount <= MAX_INT32 ? fieldCellCount : 0,
      },
    };
  }

  /** Queues the exchange that fills the halos of the first or spare buffers. */
  exchangeHalos(isSpare: boolean): Promise<void> {
    const { haloRows } = this.#geometry;
    const [above, below] = this.#peers;
    const listMessages = (peer: number | undefined, start: number): { array: DeviceArray; peer: number }[] =>
      peer === undefined
        ? []
        : this.getRows(isSpare, start, start + haloRows).map((array) => ({ array, peer }));
    // Two ranks on a ring are each other's neighbours on both sides, and their messages are matched in order.
    return this.#communicator.exchange({
      sends: [...listMessages(above, 0), ...listMessages(below, this.rowCount - haloRows)],
      receives: [...listMessages(below, this.rowCount), ...listMessages(above, -haloRows)],
    });
  }
}
