// The public types of `createStencil`.
import type { CallOptions, Device, DeviceArray, i32, TypedArray } from 'warpstep';

/**
 * What happens near an edge. With `'fixed'`, cells within `radius` of an edge keep their values. With `'clamp'`, an
 * offset past an edge reads the nearest cell. With `'periodic'`, it wraps around.
 */
export type StencilBoundary = 'fixed' | 'clamp' | 'periodic';

/** The value of a cell: an element of the field, or a tuple with an element of each field. */
export type StencilCell = number | bigint | readonly (number | bigint)[];

/** Returns the previous round's value of the cell at `offsets` from this one, with one offset for each axis. */
export type CellReader<Cell> = (...offsets: number[]) => Cell;

/** TypeScript infers an array, not a tuple, for the literal that `update` returns. A run checks its length. */
type NextCell<Cell> = Cell extends readonly (infer Element)[] ? readonly Element[] : Cell;

export interface StencilDefinition<Cell extends StencilCell = number, Parameters = undefined> {
  /** The largest magnitude of an offset that `update` passes to `at`. */
  readonly radius: number;
  readonly boundary: StencilBoundary;
  /** Returns the cell's next value. `index` is the cell's row-major index, for arrays among the `parameters`. */
  readonly update: (at: CellReader<Cell>, parameters: Parameters, index: i32) => NoInfer<NextCell<Cell>>;
  /** The run ends after the first round in which this holds for every updated cell. */
  readonly until?: (next: Cell, previous: Cell, parameters: Parameters) => boolean;
}

/**
 * How a block covers a tile. Both lists have one extent for each axis, and their product is the tile's extent. In three
 * axes, a tile whose first extent is 1 streams along that axis.
 */
export interface StencilTiling {
  /** The cells that each thread keeps in registers: at most 64 in all, and 32 without the first extent. */
  readonly cellsPerThread: readonly number[];
  readonly threadsPerBlock: readonly number[];
  /** The number of rounds between grid barriers: at most 30. */
  readonly depth: number;
}

type ArrayOf<Element> = Extract<TypedArray, { [index: number]: Element }>;
type FieldOf<Element> = ArrayOf<Element> | DeviceArray<ArrayOf<Element>>;

/** The field, or the tuple of fields, whose cells are of type `Cell`. */
export type StencilFields<Cell> = Cell extends readonly unknown[]
  ? { readonly [K in keyof Cell]: FieldOf<Cell[K]> }
  : FieldOf<Cell>;

/** `Parameters`, in which a device array may stand for each typed array. */
export type StencilArguments<Parameters> = Parameters extends TypedArray
  ? Parameters | DeviceArray<Parameters>
  : { readonly [K in keyof Parameters]: StencilArguments<Parameters[K]> };

interface StencilMessage {
  readonly array: DeviceArray;
  readonly peer: number;
}

/** What a stencil needs of a `Communicator` from `warpstep/nccl`. */
export interface StencilCommunicator {
  readonly rank: number;
  readonly size: number;
  readonly device: Device;
  exchange(messages: {
    sends: readonly StencilMessage[];
    receives: readonly StencilMessage[];
  }): Promise<void>;
  allGather(input: DeviceArray<Int32Array>, output: DeviceArray<Int32Array>): Promise<void>;
}

export type StencilRunOptions<Parameters = undefined> = CallOptions & {
  /** The extent of each of one to three axes. The last axis is contiguous in memory. */
  readonly shape: readonly number[];
  /** The run ends after this many rounds, whether or not `until` holds. It is required without `until`. */
  readonly maxRounds?: number;
  /** Called about ten times a second during the run with the number of completed rounds, if that has changed. */
  readonly onProgress?: (rounds: number) => void;
  /** Replaces the tiling that the stencil would choose. It changes only the speed. */
  readonly tiling?: StencilTiling;
  /** Says that the field is this rank's slab of one that is split along its first axis, in rank order. */
  readonly communicator?: StencilCommunicator;
} & (undefined extends Parameters
    ? { readonly parameters?: StencilArguments<Parameters> }
    : { readonly parameters: StencilArguments<Parameters> });

export interface StencilResult {
  readonly rounds: number;
  /** Whether `until` held for every updated cell in the last round. */
  readonly hasConverged: boolean;
}

export interface Stencil<Cell extends StencilCell = number, Parameters = undefined> {
  /**
   * Queues rounds of the stencil on `fields`, and resolves once the result is in `fields`.
   * @example const { rounds } = await diffuse.run(field, { shape: [height, width], maxRounds: 1000 });
   */
  run(fields: StencilFields<Cell>, options: StencilRunOptions<Parameters>): Promise<StencilResult>;
}
