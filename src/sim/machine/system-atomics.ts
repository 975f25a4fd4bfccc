// Makes an atomic of system scope indivisible for the host's threads, which may share mapped memory with a kernel.

/** An update reads the old value from the start of this view, and writes the new one at `NEW_VALUE_OFFSET`. */
export const ATOMIC_OPERANDS = new DataView(new ArrayBuffer(16));
export const NEW_VALUE_OFFSET = 8;

/** Repeats `computeUpdate` until its result replaces the old value of the 4 or 8 `bytes` at `offset` of `view`. */
export function updateAtomically(
  view: DataView,
  offset: number,
  bytes: number,
  computeUpdate: () => void,
): void {
  const start = view.byteOffset + offset;
  const tryUpdate = bytes === 4 ? tryUpdateWord : tryUpdateDoubleWord;
  while (!tryUpdate(view.buffer, start, computeUpdate));
}

function tryUpdateWord(buffer: ArrayBufferLike, start: number, computeUpdate: () => void): boolean {
  const cell = new Int32Array(buffer, start, 1);
  const old = Atomics.load(cell, 0);
  ATOMIC_OPERANDS.setInt32(0, old, true);
  computeUpdate();
  return Atomics.compareExchange(cell, 0, old, ATOMIC_OPERANDS.getInt32(NEW_VALUE_OFFSET, true)) === old;
}

function tryUpdateDoubleWord(buffer: ArrayBufferLike, start: number, computeUpdate: () => void): boolean {
  const cell = new BigInt64Array(buffer, start, 1);
  const old = Atomics.load(cell, 0);
  ATOMIC_OPERANDS.setBigInt64(0, old, true);
  computeUpdate();
  return Atomics.compareExchange(cell, 0, old, ATOMIC_OPERANDS.getBigInt64(NEW_VALUE_OFFSET, true)) === old;
}
