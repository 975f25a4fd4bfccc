// The layout of a kernel's control buffer and result buffer, and the operands that address them.
import { CONTROL_BUFFER, RESULT_BUFFER, SLOT_BYTES } from '../../abi/launch-buffers.js';
import type { ScalarType } from '../../abi/scalars.js';
import type { Instruction, KernelIr, Value } from '../ir/ir.js';
import type { PtxWriter } from './writer.js';

const MAX_LOG_BYTES = 1 << 19;
const MAX_LOG_LINES = 1 << 14;

function getMaxSlotCount(instructions: readonly Instruction[], kind: Instruction['kind']): number {
  return instructions.reduce((max, each) => (each.kind === kind ? Math.max(max, each.args.length) : max), 0);
}

/** Returns `value` as a 32- or 64-bit operand for a slot, and its type. A boolean becomes 0 or 1. */
export function writeSlotValue(writer: PtxWriter, value: Value): [operand: string, type: ScalarType] {
  if (value.type !== 'bool') return [writer.getOperand(value), value.type];
  const register = writer.createRegister('u32');
  writer.writeInstructions(`selp.b32 ${register}, 1, 0, ${writer.getOperand(value)}`);
  return [register, 'u32'];
}

export class LaunchBuffers {
  /** The size of the status record, which starts the control buffer. */
  readonly recordBytes: number;
  /** The position of the log in the result buffer, and its capacity in lines. */
  readonly log: { readonly offset: number; readonly lineBytes: number; readonly capacity: number };
  readonly #writer: PtxWriter;
  readonly #kernel: KernelIr;
  /** The offset in the result buffer of the host's copy of the status record. */
  readonly #hostRecordOffset: number;

  /** `instructions` lists the whole of `kernel`, at every depth. */
  constructor(writer: PtxWriter, kernel: KernelIr, instructions: readonly Instruction[]) {
    this.#writer = writer;
    this.#kernel = kernel;
    this.recordBytes = CONTROL_BUFFER.values + getMaxSlotCount(instructions, 'check') * SLOT_BYTES;
    this.#hostRecordOffset = RESULT_BUFFER.result + getMaxSlotCount(instructions, 'result') * SLOT_BYTES;
    const lineBytes = (1 + getMaxSlotCount(instructions, 'log')) * SLOT_BYTES;
    const capacity = Math.min(MAX_LOG_LINES, Math.floor(MAX_LOG_BYTES / lineBytes));
    this.log = { offset: this.#hostRecordOffset + this.recordBytes, lineBytes, capacity };
  }

  /** Returns the register that holds the address of the result buffer. */
  getResultBase(): string {
    return this.#writer.getOperand(this.#kernel.resultBuffer);
  }

  /** Returns the memory operand for `offset` in the control buffer. */
  getControlAddress(offset: number): string {
    return `[${this.#writer.getOperand(this.#kernel.controlBuffer)}+${offset}]`;
  }

  /** Returns the memory operand for `offset` in the host's copy of the status record, in the result buffer at `base`. */
  getHostRecordAddress(offset: number, base = this.getResultBase()): string {
    return `[${base}+${this.#hostRecordOffset + offset}]`;
  }
}
