// Generates the code for an instruction definition by substituting operand values into its expressions.
import type { OperandType, NarrowType, Semantics } from '../semantics/definition.js';
import { castValue, toValue, getWidth, type Definer, type Value } from './values.js';

function getNarrowType(operandType: OperandType): NarrowType | undefined {
  return operandType.includes('16') ? (operandType.replace('x2', '') as NarrowType) : undefined;
}

function unpackNarrowElements(word: string, operandType: NarrowType, { flushes }: Semantics): string {
  if (operandType === 's16') return `${word} << 16 >> 16`;
  if (operandType === 'u16') return `${word} & 0xffff`;
  return `decodeHalf(${flushes.includes(operandType) ? `flushHalf(${word}, '${operandType}')` : word}, '${operandType}')`;
}

function packNarrowElements(
  number: string,
  operandType: NarrowType,
  { flushes, saturates }: Semantics,
): string {
  if (operandType === 's16' || operandType === 'u16') return `(${number}) & 0xffff`;
  const rounder = flushes.includes(operandType) ? 'toFlushedHalf' : 'toHalf';
  return `${rounder}(${saturates ? `saturateToUnitRange(${number})` : number}, '${operandType}')`;
}

/** Returns the expressions of `semantics` over `values`. `isHigh` selects the half of each packed operand. */
function substituteOperands(
  code: Definer,
  semantics: Semantics,
  values: readonly Value[],
  isHigh: boolean,
): string[] {
  const operands = semantics.operands.map((operandType, index) => {
    const parts = castValue(code, values[index], operandType);
    const narrow = getNarrowType(operandType);
    if (narrow)
      return [
        code.defineValue(unpackNarrowElements(isHigh ? `${parts[0]} >> 16` : parts[0], narrow, semantics)),
      ];
    return semantics.flushes.includes(operandType)
      ? [code.defineValue(`flushSubnormal32(${parts[0]})`)]
      : parts;
  });
  return semantics.expressions.map((expression) =>
    expression
      .replaceAll('$ftz', String(semantics.flushes.length > 0))
      .replaceAll(/\$([a-d])(?:\.(lo|hi))?/g, (_, letter: string, half?: string) => {
        return operands['abcd'.indexOf(letter)][half === 'hi' ? 1 : 0];
      }),
  );
}

export function applySemantics(code: Definer, semantics: Semantics, values: readonly Value[]): Value {
  const { result, flushes, saturates } = semantics;
  const [first, second] = substituteOperands(code, semantics, values, false);

  switch (result) {
    case 'pred':
      return { width: 1, bits: [code.defineValue(first)] };
    case 'word':
      return toValue(code.defineValue(`(${first}) | 0`));
    case 'pair': {
      const low = code.defineValue(`(${first}) | 0`);
      return toValue(low, code.defineValue(`(${second.replaceAll('$lo', low)}) | 0`));
    }
    case 'int64':
    case 'uint64': {
      const integer = code.defineValue(first);
      return toValue(
        ...[0, 1].map((half) => code.defineValue(`(asInt64[0] = ${integer}, asWords[${half}])`)),
      );
    }
    case 'f32':
    case 'f64': {
      let float = result === 'f32' ? `fround(${first})` : first;
      if (flushes.includes(result)) float = `roundToF32(${first}, 'rn', true)`;
      if (saturates) float = `saturateToUnitRange(${float})`;
      return { width: getWidth(result), float: code.defineValue(float) };
    }
    default: {
      const narrow = getNarrowType(result)!;
      const low = packNarrowElements(first, narrow, semantics);
      if (narrow === result) return toValue(code.defineValue(low));
      const high = packNarrowElements(
        substituteOperands(code, semantics, values, true).at(-1)!,
        narrow,
        semantics,
      );
      return toValue(code.defineValue(`(${low}) | (${high}) << 16`));
    }
  }
}
