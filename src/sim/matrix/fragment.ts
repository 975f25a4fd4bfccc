// How the lanes of a warp hold the matrices of `mma` and `wmma`.
import type { Opcode } from '../../ptx/decoder.js';
import { WARP_SIZE } from '../machine/hardware.js';

/** A is m by k, B is k by n, and the accumulators C and D are m by n. */
export interface MatrixShape {
  readonly m: number;
  readonly n: number;
  readonly k: number;
}

export type MatrixRole = 'a' | 'b' | 'accumulator';

/** A tile is this many lines, and each of its lines is held by `LANES_PER_LINE` consecutive lanes. */
export const TILE_LINES = 8;
export const LANES_PER_LINE = WARP_SIZE / TILE_LINES;
const WMMA_F16_REGISTERS = 8;

export function parseMatrixShape({ modifiers }: Opcode): MatrixShape {
  const [m, n, k] = modifiers
    .find((modifier) => /^m\d/.test(modifier))!
    .match(/\d+/g)!
    .map(Number);
  return { m, n, k };
}

/**
 * One matrix, seen as lines: the rows of A and of an accumulator, and the columns of B. It is cut into tiles, and a
 * lane holds `runLength` consecutive elements of one line of each tile.
 */
export class Fragment {
  readonly lineCount: number;
  readonly lineLength: number;
  readonly elementBits: number;
  readonly runLength: number;
  /** How many distinct elements each lane holds. */
  readonly elementCount: number;
  readonly elementsPerRegister: number;
  /** The register count of the operand. Where it exceeds what the elements need, they repeat. */
  readonly registerCount: number;

  /** `type` is the PTX type of an element, and `opcode` gives the shape. */
  constructor(
    opcode: Opcode,
    readonly role: MatrixRole,
    readonly type: string,
  ) {
    const { m, n, k } = parseMatrixShape(opcode);
    const isAccumulator = role === 'accumulator';
    this.lineCount = role === 'b' ? n : m;
    this.lineLength = isAccumulator ? n : k;
    this.elementBits = /^e\dm\d$/.test(type) ? 8 : Number(/\d+/.exec(type)![0]);
    this.elementsPerRegister = Math.max(32 / this.elementBits, 1);
    this.runLength = isAccumulator ? 2 : this.elementsPerRegister;
    this.elementCount = (this.lineCount * this.lineLength) / WARP_SIZE;
    const isRepeated = opcode.name === 'wmma' && type === 'f16' && !isAccumulator;
    this.registerCount = isRepeated ? WMMA_F16_REGISTERS : this.elementCount / this.elementsPerRegister;
  }

  /** Returns where the element with number `element` of `lane` lies: its line, and its position in that line. */
  locateElement(lane: number, element: number): { line: number; position: number } {
    const { runLength } = this;
    const tileLength = LANES_PER_LINE * runLength;
    const [tilesDown, tilesAlong] = [this.lineCount / TILE_LINES, this.lineLength / tileLength];
    const tile = Math.floor((element % this.elementCount) / runLength);
    const [down, along] =
      this.role === 'b'
        ? [Math.floor(tile / tilesAlong), tile % tilesAlong]
        : [tile % tilesDown, Math.floor(tile / tilesDown)];
    return {
      line: down * TILE_LINES + Math.floor(lane / LANES_PER_LINE),
      position: along * tileLength + (lane % LANES_PER_LINE) * runLength + (element % runLength),
    };
  }
}
