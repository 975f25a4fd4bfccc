// Writes the code that sends the kernel's result and its log lines to the host.
import { CONTROL_BUFFER, RESULT_BUFFER, SLOT_BYTES } from '../../abi/launch-buffers.js';
import type { Layout } from '../../abi/manifest.js';
import type { Report, Value } from '../ir/ir.js';
import { writeSlotValue, type LaunchBuffers } from './launch-buffers.js';
import { getBitsSuffix, type PtxWriter } from './writer.js';

export class HostOutputWriter {
  readonly resultLayouts: Layout[] = [];
  readonly logFormats: Layout[] = [];
  readonly #writer: PtxWriter;
  readonly #buffers: LaunchBuffers;

  constructor(writer: PtxWriter, buffers: LaunchBuffers) {
    this.#writer = writer;
    this.#buffers = buffers;
  }

  #storeSlots(base: string, offset: number, values: readonly Value[]): void {
    values.forEach((value, index) => {
      const [operand, type] = writeSlotValue(this.#writer, value);
      this.#writer.writeInstructions(
        `st.global.${getBitsSuffix(type)} [${base}+${offset + index * SLOT_BYTES}], ${operand}`,
      );
    });
  }

  writeResult({ layout, args }: Report): void {
    const report = this.#buffers.getResultBase();
    this.#storeSlots(report, RESULT_BUFFER.result, args);
    this.#writer.writeInstructions(
      `st.global.u32 [${report}+${RESULT_BUFFER.resultKind}], ${this.resultLayouts.push(layout)}`,
    );
  }

  writeLog({ layout, args }: Report): void {
    const writer = this.#writer;
    const { log } = this.#buffers;
    const [line, address, isFull, skip] = [
      writer.createRegister('u64'),
      writer.createRegister('u64'),
      writer.createRegister('bool'),
      writer.createLabel(),
    ];
    writer.writeInstructions(
      `atom.relaxed.gpu.global.add.u64 ${line}, ${this.#buffers.getControlAddress(CONTROL_BUFFER.loggedLines)}, 1`,
      `setp.ge.u64 ${isFull}, ${line}, ${log.capacity}`,
      `@${isFull} bra ${skip}`,
      `mad.lo.u64 ${address}, ${line}, ${log.lineBytes}, ${this.#buffers.getResultBase()}`,
    );
    this.#storeSlots(address, log.offset + SLOT_BYTES, args);
    // The format index is stored last and starts at 1, so a line that a simulator error interrupts is not printed.
    writer.writeInstructions(`st.global.u32 [${address}+${log.offset}], ${this.logFormats.push(layout)}`);
    writer.writeLabel(skip);
  }
}
