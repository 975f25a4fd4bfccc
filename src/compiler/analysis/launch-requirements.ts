// Finds the lengths that determine a launch configuration, as expressions that the host can evaluate.
import {
  HOST_OPERATORS,
  type DynamicArray,
  type HostExpression,
  type HostOperator,
  type GridStrideRange,
} from '../../abi/manifest.js';
import { MAX_LENGTH } from '../../abi/scalars.js';
import { isInteger, type Instruction, type Operation, type Value } from '../ir/ir.js';
import { flattenInstructions, getResults, visitInstructions } from '../ir/walk.js';
import { createCompileError } from '../source.js';
import { collectDependencies, findReachable } from './dependencies.js';

const MAX_EXPRESSION_DEPTH = 12;
const MAX_CANDIDATES = 64;
const WRAPPING_OPCODES: ReadonlySet<string> = new Set(['add', 'sub', 'mul', 'shl', 'neg', 'abs']);
const WRAP_OPERATORS: Readonly<Record<string, HostOperator | undefined>> = {
  i32: 'toInt32',
  u32: 'toUint32',
};

/** Returns the values of which `value` is always one, if only the kernel can tell which. */
type AlternativeFinder = (value: Value) => Value[];

/** Returns the host's expression for `operation` on `args`, if the host has that operator. */
function toHostOperation({ op, result }: Operation, args: HostExpression[]): HostExpression | undefined {
  // This is the mask of `multiplyAddIndex`, which never changes the value.
  if (op === 'and' && args[1] === MAX_LENGTH) return args[0];
  // JavaScript's bitwise operators compute in `i32`.
  if ((op === 'and' || op === 'or' || op === 'xor') && result.type !== 'i32' && result.type !== 'bool')
    return undefined;
  if (op === 'not' && result.type === 'bool') return { op: 'eq', args: [args[0], 0] };
  const hasIntegerType = result.type[0] !== 'f';
  if (op === 'convert') return hasIntegerType ? { op: 'trunc', args } : args[0];
  if (!Object.hasOwn(HOST_OPERATORS, op)) return undefined;
  const expression = { op: op as HostOperator, args };
  return op === 'div' && hasIntegerType ? { op: 'trunc', args: [expression] } : expression;
}

/** Wraps `expression`, the exact result of the operation on `operands`, as the kernel does. */
function wrapToType(
  { op, result, args, noWrap }: Operation,
  operands: HostExpression[],
  expression: HostExpression,
): HostExpression {
  const wrapOperator = WRAP_OPERATORS[result.type];
  const mayWrap = op === 'convert' ? isInteger(args[0].type) : WRAPPING_OPCODES.has(op) && !noWrap;
  if (!wrapOperator || !mayWrap) return expression;
  // The exact product can exceed 2^53.
  return { op: wrapOperator, args: [op === 'mul' ? { op: 'imul', args: operands } : expression] };
}

/** Rounds `expression`, which the host computes in `f64`, as the kernel rounds `value`. */
function roundToType({ type }: Value, expression: HostExpression): HostExpression {
  return type === 'f32' ? { op: 'fround', args: [expression] } : expression;
}

/** Returns host expressions of which one always equals `length`, or none if the host cannot compute it. */
function listCandidates(length: Value, findAlternatives: AlternativeFinder): HostExpression[] {
  const cache = new Map<string, HostExpression[]>();
  const expandOperation = (operation: Operation, depth: number): HostExpression[] => {
    const operands = operation.args.map((arg) => expandValue(arg, depth + 1));
    // The number of blocks that discovery finds is at most the number that was launched.
    if (operation.op === 'min' && operands[0].length === 0 && JSON.stringify(operands[1]).includes('gridDim'))
      return operands[1];
    if (operands.reduce((count, { length }) => count * length, 1) > MAX_CANDIDATES) return [];
    return operands
      .reduce<HostExpression[][]>(
        (lists, candidates) => lists.flatMap((list) => candidates.map((candidate) => [...list, candidate])),
        [[]],
      )
      .flatMap((args) => {
        const expression = toHostOperation(operation, args);
        return expression === undefined
          ? []
          : roundToType(operation.result, wrapToType(operation, args, expression));
      });
  };
  const expandValue = (value: Value, depth: number): HostExpression[] => {
    const { constant, input, definition } = value;
    if (constant !== undefined) return [Number(constant)];
    if (input?.kind === 'parameter') return [roundToType(value, { parameter: input.index })];
    if (input?.kind === 'launch' && (input.register === 'blockDim' || input.register === 'gridDim'))
      return [{ register: input.register, axis: input.axis }];
    if (depth > MAX_EXPRESSION_DEPTH) return [];
    return cache.getOrInsertComputed(`${value.id} ${depth}`, () => {
      const computed = definition ? expandOperation(definition, depth) : [];
      if (computed.length > 0) return computed;
      const alternatives = findAlternatives(value).map((alternative) => expandValue(alternative, depth + 1));
      const candidates = alternatives.flat();
      const isComplete = alternatives.every((list) => list.length > 0);
      return isComplete && candidates.length <= MAX_CANDIDATES ? candidates : [];
    });
  };
  return expandValue(length, 0);
}

/** Returns a function that traces a label parameter or a `select` back to the values that it chooses among. */
function createAlternativeFinder(instructions: readonly Instruction[]): AlternativeFinder {
  const sources = collectDependencies(instructions.filter(({ kind }) => kind === 'jump' || kind === 'loop'));
  const getChoices = (value: Value): Value[] | undefined =>
    value.definition?.op === 'select' ? value.definition.args.slice(1) : sources.get(value);
  return (value) =>
    [...findReachable(getChoices(value) ?? [], getChoices)].filter((each) => !getChoices(each));
}

/** Returns a function that tells whether and how a loop repeats the range that `annotation` marks. */
function createRepetitionFinder(
  instructions: readonly Instruction[],
): (annotation: Instruction) => Pick<GridStrideRange, 'repetition' | 'hasGather'> {
  const repeated = new Set<Instruction>();
  for (const loop of instructions)
    if (loop.kind === 'loop' && !repeated.has(loop))
      visitInstructions(loop.body, (each) => repeated.add(each));
  return (annotation) => {
    if (!repeated.has(annotation)) return {};
    const sources = collectDependencies(instructions);
    const isLoadedBy = (values: Value[], candidates: Instruction[]): boolean => {
      const inputs = findReachable(values, (value) => sources.get(value));
      return candidates.some(
        (each) => 'space' in each && getResults(each).some((result) => inputs.has(result)),
      );
    };
    if (isLoadedBy(annotation.args, [...repeated])) return { repetition: 'frontier' };
    const loop = instructions.slice(instructions.indexOf(annotation)).find((each) => each.kind === 'loop');
    const accesses = flattenInstructions(loop?.body ?? []).filter(
      (each) => 'space' in each && each.space === 'global',
    );
    const hasGather = isLoadedBy(
      accesses.map(({ args }) => args[0]),
      accesses,
    );
    return { repetition: 'fixed', ...(hasGather && { hasGather }) };
  };
}

interface LaunchRequirements {
  readonly spreads: GridStrideRange[];
  dynamicShared: DynamicArray[];
  dynamicScratch: DynamicArray[];
}

export function collectLaunchRequirements(instructions: readonly Instruction[]): LaunchRequirements {
  const requirements: LaunchRequirements = { spreads: [], dynamicShared: [], dynamicScratch: [] };
  const findAlternatives = createAlternativeFinder(instructions);
  const findRepetition = createRepetitionFinder(instructions);
  for (const annotation of instructions.filter((instruction) => instruction.kind === 'annotation')) {
    const { about, args, location } = annotation;
    if ('pollsAbortFlag' in about) continue;
    if ('unit' in about) {
      // A range runs correctly in any grid, so the longest candidate may size it, as when a loop swaps two arrays.
      const candidates = listCandidates(args[0], findAlternatives);
      const length = candidates.length > 1 ? { op: 'max' as const, args: candidates } : candidates.at(0);
      requirements.spreads.push({ unit: about.unit, length, ...findRepetition(annotation) });
      continue;
    }
    const length = listCandidates(args[0], () => []).at(0);
    if (length !== undefined) {
      const { index } = about.offset.input as { index: number };
      requirements[about.list] = requirements[about.list].filter(({ parameter }) => parameter !== index);
      const { elementBytes, isUninitialized } = about;
      requirements[about.list].push({
        parameter: index,
        elementBytes,
        length,
        ...(isUninitialized && { isUninitialized }),
      });
    } else {
      throw createCompileError(
        location,
        `The length of a ${about.list === 'dynamicShared' ? 'shared' : 'scratch'} array must be known at the launch.`,
        "Compute it from constants, the kernel's arguments, blockDim and gridDim.",
      );
    }
  }
  return requirements;
}

/** Returns the indices of the kernel parameters on which the required lengths depend. */
export function findSizingParameters({
  spreads,
  dynamicShared,
  dynamicScratch,
}: LaunchRequirements): Set<number> {
  const collectIndices = (expression: HostExpression = 0): number[] => {
    if (typeof expression === 'number' || 'register' in expression) return [];
    return 'parameter' in expression
      ? [expression.parameter]
      : expression.args.flatMap((arg) => collectIndices(arg));
  };
  return new Set(
    [...spreads, ...dynamicShared, ...dynamicScratch].flatMap(({ length }) => collectIndices(length)),
  );
}
