// Generates calls of the functions that the CUDA runtime provides, and the faults of calls with no valid target.
import { isToolkitHeader } from '../../ptx/line-table.js';
import {
  findDeclaration,
  rejectInstruction,
  type Instruction,
  type Operand,
  type Routine,
} from '../../ptx/syntax.js';
import { CALLS } from '../analysis/instruction-kinds.js';
import { parseCall } from '../linker/linker.js';
import { ThreadFault } from '../machine/fault.js';
import { SEGMENT_SPAN } from '../machine/memory.js';
import type { Warp } from '../machine/warp.js';
import { formatText, readString, type ByteReader } from '../semantics/printf.js';
import { resolveAddress, resolveAddressWords, type MemoryOperand } from './addressing.js';
import { instrumentLoad } from './instrument.js';
import type { Operands } from './operands.js';

interface Caller {
  readonly warp: Warp;
  readonly lane: number;
  readonly instruction: Instruction;
  readonly read: ByteReader;
}

function printFormattedText({ warp, read }: Caller, format: number, args: number): number {
  if (format === 0) return -1;
  const { text, count } = formatText(read, readString(read, format), args);
  const { host } = warp.launch;
  const bytes = Buffer.from(text, 'latin1');
  if (host.writeOutput) host.writeOutput(bytes);
  else process.stdout.write(bytes);
  return count;
}

function failAssertion(
  { warp, lane, instruction, read }: Caller,
  test: number,
  name: number,
  line: number,
): never {
  const [text, file] = [test, name].map((address) =>
    Buffer.from(readString(read, address), 'latin1').toString(),
  );
  // The arguments give a position even without line information, and stay correct where nvcc merges two calls.
  const located = warp.launch.kernel.findSourcePosition(instruction);
  const position =
    located && (located.line === line || isToolkitHeader(file)) ? located : { file, line, column: 1 };
  throw new ThreadFault(
    'assert',
    `Assertion failed: ${text}`,
    { ...instruction, position },
    warp.firstThread + lane,
    {},
  );
}

function allocateFromHeap({ warp }: Caller, bytes: number): number {
  return warp.launch.device.heap.allocateBytes(bytes);
}

function freeToHeap({ warp, lane, instruction }: Caller, address: number): void {
  if (address === 0 || warp.launch.device.heap.freeAllocation(address)) return;
  const message = `free is given the address 0x${address.toString(16)}, which malloc has not returned or which is already freed.`;
  throw new ThreadFault('bounds', message, instruction, warp.firstThread + lane, {});
}

function callHostFunction({ warp, lane, instruction }: Caller, ...args: DataView[]): number {
  const { name } = findDeclaration(instruction, parseCall(instruction).callee) as Routine;
  return warp.launch.host.callFunction!(name, args, (address, bytes) => {
    const { view } = warp.findGenericSegment(lane, Math.floor(address / SEGMENT_SPAN));
    const offset = address % SEGMENT_SPAN;
    if (offset + bytes.length > view.byteLength) {
      const message = `${name} writes ${bytes.length} bytes to 0x${address.toString(16)}, which is outside every allocation.`;
      throw new ThreadFault('bounds', message, instruction, warp.firstThread + lane, {});
    }
    new Uint8Array(view.buffer, view.byteOffset + offset).set(bytes);
    warp.launch.device.memory.hasChanged = true;
  });
}

export const systemCalls = {
  printFormattedText,
  failAssertion,
  allocateFromHeap,
  freeToHeap,
  callHostFunction,
};

/** By function name in PTX: the implementation, and the size in bytes of each result and argument. */
const SIGNATURES = new Map<string, [name: keyof typeof systemCalls, results: number[], args: number[]]>([
  ['vprintf', ['printFormattedText', [4], [8, 8]]],
  ['malloc', ['allocateFromHeap', [8], [8]]],
  ['free', ['freeToHeap', [], [8]]],
  ['__assertfail', ['failAssertion', [], [8, 8, 4, 8, 8]]],
]);

/** Whether `instruction` is a system call that has an effect outside memory and then returns. */
export function isStatefulCall(instruction: Instruction): boolean {
  if (!CALLS.has(instruction.opcode)) return false;
  const routine = findDeclaration(instruction, parseCall(instruction).callee);
  return routine?.kind === 'routine' && routine.name !== '__assertfail';
}

function resolveArgument(operands: Operands, base: Operand, bytes: number): MemoryOperand {
  return resolveAddress(operands, { kind: 'address', base, offset: 0 }, 'local', bytes);
}

/** Emits a `ByteReader` whose reads are checked and instrumented like loads. */
function emitReader(operands: Operands): string {
  const { code } = operands;
  return code.emitClosure('address', () => {
    const [low, high] = ['address >>> 0', `address / ${SEGMENT_SPAN} | 0`].map((word) =>
      code.defineValue(word),
    );
    const { view, offset } = instrumentLoad(
      operands,
      resolveAddressWords(operands, undefined, low, high, 1),
      1,
    );
    return `${view}.getUint8(${offset})`;
  });
}

export function emitFault(operands: Operands, rule: ThreadFault['rule'], problem: string): void {
  operands.code.emitStatement(
    `throw new ThreadFault('${rule}', '${problem}', ${operands.reference}, warp.firstThread + lane);`,
  );
}

export function emitCall(operands: Operands): void {
  const { code, instruction, reference } = operands;
  if (!CALLS.has(instruction.opcode)) rejectInstruction(instruction);
  const { callee, results, args } = parseCall(instruction);
  const routine = findDeclaration(instruction, callee);
  if (routine?.kind !== 'routine')
    return emitFault(operands, 'bounds', 'goes through a pointer to no function with these parameters');
  const [resultBytes, argumentBytes] = [routine.results, routine.parameters].map((list) =>
    list.map(({ bytes }) => bytes),
  );
  const isHostFunction = code.hostFunctions?.has(routine.name) === true;
  const [name, ...expectedBytes] = isHostFunction
    ? [
        'callHostFunction',
        resultBytes.filter((bytes) => bytes === 4 || bytes === 8).slice(0, 1),
        argumentBytes,
      ]
    : (SIGNATURES.get(routine.name) ??
      rejectInstruction(
        instruction,
        `${routine.name} is not defined in this PTX, and the simulator does not provide it`,
      ));
  if (expectedBytes.join(';') !== [resultBytes, argumentBytes].join(';'))
    rejectInstruction(instruction, `${routine.name} is declared with the wrong parameters`);

  const values = args.map((argument, index) => {
    if (isHostFunction) {
      // The linker has checked the size of the argument, and a struct need not be aligned to it.
      const { view, offset } = resolveArgument(operands, argument, 1);
      const start = code.defineValue(`${view}.byteOffset + ${offset}`);
      return `new DataView(${view}.buffer.slice(${start}, ${start} + ${argumentBytes[index]}))`;
    }
    const { view, offset, bytes } = resolveArgument(operands, argument, argumentBytes[index]);
    return `Number(${view}.get${bytes === 8 ? 'BigUint64' : 'Uint32'}(${offset}, true))`;
  });
  const caller = `{ warp, lane, instruction: ${reference}, read: ${emitReader(operands)} }`;
  const value = code.evaluateExpression(`systemCalls.${name}(${[caller, ...values].join(', ')})`);
  for (const result of results) {
    const { view, offset, bytes } = resolveArgument(operands, result, resultBytes[0]);
    code.emitStatement(
      `${view}.${bytes === 8 ? `setBigUint64(${offset}, BigInt(${value})` : `setInt32(${offset}, ${value}`}, true);`,
    );
  }
}
