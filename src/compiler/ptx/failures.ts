// Writes the code by which a thread reports a failure to the host. A failing thread exits and never traps, since a
// trap is a sticky error that corrupts the context for the whole process.
//
// Each site calls a function that never returns. If sites branched to shared code instead, ptxas would treat that code as a
// join, and omit or spill the convergence barriers of the branches on the way to it.
import { CONTROL_BUFFER, RESULT_BUFFER, SLOT_BYTES } from '../../abi/launch-buffers.js';
import { getScalarBytes } from '../../abi/scalars.js';
import type { FailureSite, Instruction, KernelIr, Value } from '../ir/ir.js';
import { writeSlotValue, type LaunchBuffers } from './launch-buffers.js';
import { writeLinearIndex } from './linear-index.js';
import { PtxWriter } from './writer.js';

/** The parameters of every failure function. */
const [CONTROL, RESULT, SITE, BLOCK] = ['%control', '%result', '%site', '%block'];

/** The sites that call one function. */
interface FailureFunction {
  readonly name: string;
  /** The width in bits of each value that it records. */
  readonly slotWidths: readonly number[];
  /** Whether its threads only observe the failure of another, if there is one. They are then not counted as failing. */
  readonly isObserver: boolean;
}

export class FailureWriter {
  /** The index of each site, in order of first use. */
  readonly sites = new Map<FailureSite, number>();
  readonly #writer: PtxWriter;
  readonly #buffers: LaunchBuffers;
  readonly #kernel: KernelIr;
  readonly #functions = new Map<string, FailureFunction>();
  /** The register with the block index to report, if that is not the hardware's. */
  readonly #blockIndex: string | undefined;

  /** `instructions` lists the whole of `kernel`, at every depth. */
  constructor(
    writer: PtxWriter,
    buffers: LaunchBuffers,
    kernel: KernelIr,
    instructions: readonly Instruction[],
  ) {
    this.#writer = writer;
    this.#buffers = buffers;
    this.#kernel = kernel;
    if (instructions.some(({ kind }) => kind === 'setReportedBlockIndex'))
      this.#blockIndex = writer.createRegister('u32');
  }

  /** Writes the code that fails the thread at `site`, with `values` in the record's slots. */
  writeFailure(site: FailureSite, values: readonly Value[]): void {
    const writer = this.#writer;
    writer.setLocation(site.location);
    const slots = values.map((value) => writeSlotValue(writer, value));
    const slotWidths = slots.map(([, type]) => 8 * getScalarBytes(type));
    const isObserver = site.kind === 'barrier' || site.kind === 'stopped';
    const { name } = this.#functions.getOrInsert(`${isObserver} ${String(slotWidths)}`, {
      name: `warpstep$fail${this.#functions.size}`,
      slotWidths,
      isObserver,
    });
    const args = [
      writer.getOperand(this.#kernel.controlBuffer),
      this.#buffers.getResultBase(),
      this.sites.getOrInsert(site, this.sites.size),
      ...(this.#blockIndex ? [this.#blockIndex] : []),
      ...slots.map(([operand]) => operand),
    ];
    writer.writeInstructions(`call ${name}, (${args.join(', ')})`, 'exit');
  }

  /** Returns the definitions of the functions that the sites call. */
  listFunctions(): string[] {
    return [...this.#functions.values()].map((failureFunction) => {
      const slots = failureFunction.slotWidths.map((width, index) => ({ width, register: `%value${index}` }));
      const parameters = [
        `.b64 ${CONTROL}`,
        `.b64 ${RESULT}`,
        `.b32 ${SITE}`,
        ...(this.#blockIndex ? [`.b32 ${BLOCK}`] : []),
        ...slots.map(({ width, register }) => `.b${width} ${register}`),
      ];
      const writer = new PtxWriter();
      this.#writeCount(writer, failureFunction.isObserver);
      this.#writeRecord(writer, slots);
      const signature = `${failureFunction.name}(${parameters.map((each) => `.reg ${each}`).join(', ')})`;
      return [`\n.func ${signature}\n{`, ...writer.getDeclarations(), ...writer.hot, '}'].join('\n');
    });
  }

  /** Returns the memory operands for `offset` in the device's and the host's copy of the status record. */
  #getRecordAddresses(offset: number): [device: string, host: string] {
    return [`[${CONTROL}+${offset}]`, this.#buffers.getHostRecordAddress(offset, RESULT)];
  }

  /** Increments the failure count. Only the first failing thread continues after this code. */
  #writeCount(writer: PtxWriter, isObserver: boolean): void {
    const [earlier, count, latest] = Array.from({ length: 3 }, () => writer.createRegister('u32'));
    const [isFirst, isPublisher] = [writer.createRegister('bool'), writer.createRegister('bool')];
    const [failures, hostFailures] = this.#getRecordAddresses(CONTROL_BUFFER.failures);
    if (isObserver)
      writer.writeInstructions(
        `ld.relaxed.gpu.global.u32 ${earlier}, ${failures}`,
        `setp.eq.u32 ${isFirst}, ${earlier}, 0`,
        `@!${isFirst} exit`,
      );
    writer.writeInstructions(
      `atom.relaxed.gpu.global.add.u32 ${earlier}, ${failures}, 1`,
      `setp.eq.u32 ${isFirst}, ${earlier}, 0`,
      // An atomic on host memory is slow, so only the first thread and one that sees no later failure publish the count.
      `add.u32 ${count}, ${earlier}, 1`,
      `ld.relaxed.gpu.global.u32 ${latest}, ${failures}`,
      `setp.eq.or.u32 ${isPublisher}, ${latest}, ${count}, ${isFirst}`,
      `@!${isPublisher} exit`,
      `red.relaxed.gpu.global.max.u32 ${hostFailures}, ${count}`,
      `@!${isFirst} exit`,
    );
  }

  /** Fills both copies of the status record, and sets the abort flag. */
  #writeRecord(writer: PtxWriter, slots: readonly { width: number; register: string }[]): void {
    const storeField = (width: number, offset: number, operand: string): void =>
      writer.writeInstructions(
        ...this.#getRecordAddresses(offset).map((address) => `st.global.b${width} ${address}, ${operand}`),
      );
    for (const [index, { width, register }] of slots.entries())
      storeField(width, CONTROL_BUFFER.values + index * SLOT_BYTES, register);
    storeField(32, CONTROL_BUFFER.site, SITE);
    storeField(
      32,
      CONTROL_BUFFER.block,
      this.#blockIndex ? BLOCK : writeLinearIndex(writer, '%ctaid', '%nctaid'),
    );
    storeField(32, CONTROL_BUFFER.thread, writeLinearIndex(writer, '%tid', '%ntid'));
    writer.writeInstructions(`st.relaxed.gpu.global.u32 [${CONTROL}+${CONTROL_BUFFER.stop}], 1`);
    // After a timeout the host may read the record before the kernel has ended.
    if (this.#kernel.entryAbortSite) writer.writeInstructions('fence.acq_rel.sys');
    writer.writeInstructions(`st.relaxed.sys.global.u32 [${RESULT}+${RESULT_BUFFER.failed}], 1`, 'exit');
  }

  writeReportedBlockIndex(rank: Value): void {
    this.#writer.writeInstructions(`mov.b32 ${this.#blockIndex}, ${this.#writer.getOperand(rank)}`);
  }

  writePrologue(): void {
    if (this.#blockIndex) this.#writer.writeInstructions(`mov.b32 ${this.#blockIndex}, 0`);
  }
}
