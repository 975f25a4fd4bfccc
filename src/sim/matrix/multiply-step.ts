// Builds the step of `mma.sync` and `wmma.mma`, which compute D = A * B + C across a warp.
import type { OpcodeTableEntry } from '../../ptx/opcode-table.js';
import { expectOperands, expectVector, type Operand } from '../../ptx/syntax.js';
import type { CollectiveBuilder, CollectiveOperands } from '../codegen/collective-operands.js';
import { WARP_SIZE } from '../machine/hardware.js';
import type { WarpState } from '../machine/sites.js';
import { createDotProduct, MatrixValues } from './dot-product.js';
import { createElementDecoder, createElementEncoder } from './elements.js';
import { Fragment } from './fragment.js';
import { createWholeWarpStep } from './whole-warp-step.js';

/** Returns the index in its matrix of each element of each lane. */
function listElementIndices(fragment: Fragment): Int32Array {
  const { elementCount, lineLength } = fragment;
  return Int32Array.from({ length: WARP_SIZE * elementCount }, (_, index) => {
    const { line, position } = fragment.locateElement(Math.floor(index / elementCount), index % elementCount);
    return line * lineLength + position;
  });
}

/** Returns the function that decodes the registers of `operand` into `matrix`. */
function createMatrixReader(
  operands: CollectiveOperands,
  operand: Operand,
  fragment: Fragment,
  matrix: MatrixValues,
): (warp: WarpState) => void {
  const { type, elementBits, elementCount, elementsPerRegister, registerCount } = fragment;
  const readers = expectVector(operands.instruction, operand, registerCount)
    .slice(0, elementCount / elementsPerRegister)
    .map((item) => (type === 'f64' ? operands.createDoubleReader(item) : operands.createWordReader(item)));
  const decodeElement = type === 'f64' ? undefined : createElementDecoder(type, elementBits);
  const indices = listElementIndices(fragment);
  return (warp) => {
    for (let lane = 0, element = 0; lane < WARP_SIZE; lane++) {
      for (const readRegister of readers) {
        const contents = readRegister(warp, lane);
        for (let part = 0; part < elementsPerRegister; part++)
          matrix.setElement(
            indices[element++],
            decodeElement?.(contents >> (part * elementBits)) ?? contents,
          );
      }
    }
  };
}

/** Returns the function that encodes `values` into the registers of `operand`. */
function createMatrixWriter(
  operands: CollectiveOperands,
  operand: Operand,
  fragment: Fragment,
  values: Float64Array,
): (warp: WarpState) => void {
  const { type, elementBits, elementsPerRegister, registerCount } = fragment;
  const writers = expectVector(operands.instruction, operand, registerCount).map((item) =>
    type === 'f64' ? operands.createDoubleWriter(item) : operands.createWordWriter(item),
  );
  const encodeElement = type === 'f64' ? undefined : createElementEncoder(type);
  const indices = listElementIndices(fragment);
  return (warp) => {
    for (let lane = 0, element = 0; lane < WARP_SIZE; lane++) {
      for (const writeRegister of writers) {
        let contents = encodeElement ? 0 : values[indices[element++]];
        for (let part = 0; encodeElement && part < elementsPerRegister; part++)
          contents |= encodeElement(values[indices[element++]]) << (part * elementBits);
        writeRegister(warp, 1 << lane, contents);
      }
    }
  };
}

const buildMatrixMultiply: CollectiveBuilder = (operands) => {
  const { instruction } = operands;
  const { opcode } = instruction;
  const [result, ...sources] = expectOperands(instruction, 4);
  // A `wmma` of f16 matrices names only the types of its accumulators.
  const [typeD, typeA, typeB, typeC] =
    opcode.types.length === 2 ? opcode.types.toSpliced(1, 0, 'f16', 'f16') : opcode.types;
  const fragments = [
    new Fragment(opcode, 'a', typeA),
    new Fragment(opcode, 'b', typeB),
    new Fragment(opcode, 'accumulator', typeC),
  ];
  const matrices = fragments.map((fragment) => new MatrixValues(fragment));
  const readers = sources.map((source, index) =>
    createMatrixReader(operands, source, fragments[index], matrices[index]),
  );
  const [a, b, { values: sums }] = matrices;
  const writeResult = createMatrixWriter(operands, result, new Fragment(opcode, 'accumulator', typeD), sums);
  const computeSum = createDotProduct(opcode, fragments[0], a, b, typeC === 'f16' && typeD === 'f16');
  const { lineLength } = fragments[0];
  return createWholeWarpStep(operands, (warp) => {
    for (const readMatrix of readers) readMatrix(warp);
    for (let startA = 0, index = 0; startA < a.values.length; startA += lineLength)
      for (let startB = 0; startB < b.values.length; startB += lineLength, index++)
        sums[index] = computeSum(startA, startB, sums[index]);
    writeResult(warp);
  });
};

const MMA = 'mma.sync.aligned.row.col';
const WMMA = 'wmma.mma.sync.aligned.{row,col}.{row,col}';
export const WMMA_SHAPES = '{m16n16k16,m32n8k16,m8n32k16}';

export const MULTIPLY_BUILDERS = [
  `${MMA}.{m16n8k8,m16n8k16}.{f16.f16.f16.f16,f32.f16.f16.f32,f32.bf16.bf16.f32}`,
  `${MMA}.{m16n8k4,m16n8k8}.f32.tf32.tf32.f32`,
  `${MMA}.m16n8k32.f32.{e4m3,e5m2}.{e4m3,e5m2}.f32`,
  `${MMA}.{m8n8k4,m16n8k4,m16n8k8,m16n8k16}{,.rn}.f64.f64.f64.f64`,
  `${MMA}.{m8n8k16,m16n8k16,m16n8k32}{,.satfinite}.s32.{s8,u8}.{s8,u8}.s32`,
  `${MMA}.{m8n8k32,m16n8k32,m16n8k64}{,.satfinite}.s32.{s4,u4}.{s4,u4}.s32`,
  `${MMA}.{m8n8k128,m16n8k128,m16n8k256}.s32.b1.b1.s32.{and,xor}.popc`,
  `${WMMA}.${WMMA_SHAPES}.{f16,f32}.{f16,f32}`,
  `${WMMA}.${WMMA_SHAPES}.f32.bf16.bf16.f32`,
  `${WMMA}.${WMMA_SHAPES}.{s32.s8.s8.s32,s32.u8.u8.s32}{,.satfinite}`,
  `${WMMA}.m16n16k8.f32.tf32.tf32.f32`,
  `${WMMA}.m8n8k4{,.rn}.f64.f64.f64.f64`,
  `${WMMA}.m8n8k32.{s32.s4.s4.s32,s32.u4.u4.s32}{,.satfinite}`,
  `${WMMA}.m8n8k128.s32.b1.b1.s32.{and,xor}.popc`,
].map((pattern): OpcodeTableEntry<CollectiveBuilder> => [pattern, buildMatrixMultiply]);
