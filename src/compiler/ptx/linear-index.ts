// Computes a thread's or a block's linear index from the special registers.
import type { PtxWriter } from './writer.js';

/** Returns a register with the linear form of `index`, such as `%tid`, within the extents `size`, such as `%ntid`. */
export function writeLinearIndex(writer: PtxWriter, index: string, size: string): string {
  const [total, part, extent] = [
    writer.createRegister('u32'),
    writer.createRegister('u32'),
    writer.createRegister('u32'),
  ];
  writer.writeInstructions(`mov.u32 ${total}, ${index}.z`);
  for (const axis of ['y', 'x']) {
    writer.writeInstructions(
      `mov.u32 ${part}, ${index}.${axis}`,
      `mov.u32 ${extent}, ${size}.${axis}`,
      `mad.lo.u32 ${total}, ${total}, ${extent}, ${part}`,
    );
  }
  return total;
}
