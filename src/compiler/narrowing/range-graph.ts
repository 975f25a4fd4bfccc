// Extracts from a kernel the computations that lead to its integer uses of `f64` values, as a graph of `RangeNode`s.
import { getOwnInterval } from '../analysis/intervals.js';
import { isFloat, isInteger, type KernelIr, type Value } from '../ir/ir.js';
import { Conditions, stripConversions, type Ordering } from './conditions.js';
import type { NumberHints } from './hints.js';
import { RangeNode, type Limits, type RangeOperator } from './ranges.js';

/** These bound the host's work before a launch, and the recursion. Values beyond them are not analyzed. */
const MAX_NODE_COUNT = 2000;
const MAX_DEPTH = 200;

const NO_LIMITS: Limits = { min: -Infinity, max: Infinity };
const UNCHANGED_OPERATORS: ReadonlySet<string> = new Set<RangeOperator>([
  'add',
  'sub',
  'mul',
  'div',
  'rem',
  'min',
  'max',
  'and',
  'shr',
  'neg',
  'abs',
  'floor',
  'ceil',
  'trunc',
  'convert',
]);
const ROUNDING_OPERATORS = new Set<RangeOperator>(['floor', 'ceil', 'trunc', 'quotient']);

/** How a value is computed, with idioms as single operations. `args` are the IR's values before any rewriting. */
export interface Computation {
  readonly op: RangeOperator | 'select';
  readonly args: readonly Value[];
}

/** What does not depend on the arguments' values. */
interface Traits {
  /** The node has one value for the whole launch. */
  readonly isUniform: boolean;
  readonly canBeInteger: boolean;
}

function getLimits(value: Value): Limits {
  if (value.constant !== undefined) return { min: Number(value.constant), max: Number(value.constant) };
  if (isFloat(value.type)) return NO_LIMITS;
  const { min, max } = getOwnInterval(value);
  return { min: Number(min), max: Number(max) };
}

function areEqual(a: Value, b: Value): boolean {
  const [first, second] = [a, b].map(stripConversions);
  return (
    first === second || (first.constant !== undefined && Number(first.constant) === Number(second.constant))
  );
}

/** Returns the divisor that the program wrote, for the `divisor` of an integer `rem`, which has 1 in place of -1. */
function getWrittenDivisor(divisor: Value): Value {
  if (divisor.definition?.op !== 'select') return divisor;
  const [{ definition: test }, written, substitute] = divisor.definition.args;
  const isGuard = test?.op === 'ne' && test.args[0] === written && test.args[1].constant === -1n;
  return isGuard && substitute.constant === 1n ? written : divisor;
}

export class RangeGraph {
  /** In the order that `evaluateRanges` needs. */
  readonly nodes: readonly RangeNode[];
  /** The node of each `f64` value that may be narrowed. */
  readonly candidates: ReadonlyMap<Value, RangeNode>;
  /** The `argument` nodes, with the indices of their kernel parameters. */
  readonly inputs: ReadonlyMap<RangeNode, number>;
  readonly computations = new Map<Value, Computation>();
  readonly #kernel: KernelIr;
  readonly #hints: NumberHints;
  readonly #conditions: Conditions;
  /** Lists every node, in order of creation. */
  readonly #traits = new Map<RangeNode, Traits>();
  /** A float that has no bound for any arguments, such as one that is loaded, maps to undefined. */
  readonly #valueNodes = new Map<Value, RangeNode | undefined>();
  readonly #refinedNodes = new Map<Ordering, Map<Value, RangeNode | undefined>>();
  readonly #loops: [Value, RangeNode][] = [];
  #depth = 0;

  /** `uses` lists results of `kernel` that are cheaper to compute from integers. */
  constructor(kernel: KernelIr, hints: NumberHints, uses: readonly Value[]) {
    this.#kernel = kernel;
    this.#hints = hints;
    this.#conditions = new Conditions(kernel.body, hints);
    const needed = new Set(uses.flatMap((use) => this.#findRoots(use)));
    this.#addBackEdges();
    for (const node of needed) for (const operand of node.operands) needed.add(operand);
    this.nodes = [...this.#traits.keys()].filter((node) => needed.has(node));
    const entries = [...this.#valueNodes].filter((entry): entry is [Value, RangeNode] =>
      needed.has(entry[1]!),
    );
    this.candidates = new Map(
      entries.filter(([{ type, constant }]) => type === 'f64' && constant === undefined),
    );
    this.inputs = new Map(
      entries.flatMap(([{ input }, node]) =>
        node.op === 'argument' && input?.kind === 'parameter' ? [[node, input.index]] : [],
      ),
    );
  }

  /** Returns the nodes whose ranges decide whether `use` can be computed from integers. */
  #findRoots(use: Value): RangeNode[] {
    if (use.type === 'f64') return [this.#getNode(use)].filter((node) => node !== undefined);
    this.#getComputation(use);
    const { args } = this.#hints.idioms.get(use) ?? use.definition!;
    const nodes = args.map((arg) => this.#getNode(arg));
    if (!nodes.every((node) => node !== undefined)) return [];
    if (use.type !== 'bool') return nodes;
    // A test such as `rate > 0` is not worth a specialization for the launches in which `rate` is an integer.
    const traits = nodes.map((node) => this.#traits.get(node)!);
    return traits.every((each) => each.canBeInteger) && !traits.every((each) => each.isUniform) ? nodes : [];
  }

  #addNode(op: RangeOperator, value: Value, operands: RangeNode[], noWrap?: boolean): RangeNode {
    const node = new RangeNode(op, value.type, operands, getLimits(value), noWrap);
    const traits = operands.map((operand) => this.#traits.get(operand)!);
    const sources = ['below', 'atMost', 'above', 'atLeast'].includes(op) ? traits.slice(0, 1) : traits;
    const isUniform =
      op === 'opaque'
        ? value.constant !== undefined
        : !['hull', 'loop', 'indexBelow'].includes(op) && sources.every((each) => each.isUniform);
    const keepsIntegers = (op !== 'div' || isUniform) && sources.every((each) => each.canBeInteger);
    const canBeInteger =
      op === 'opaque' ? node.isInteger : isInteger(value.type) || ROUNDING_OPERATORS.has(op) || keepsIntegers;
    this.#traits.set(node, { isUniform, canBeInteger });
    return node;
  }

  #addOpaqueNode(value: Value): RangeNode | undefined {
    return isInteger(value.type) || value.constant !== undefined
      ? this.#addNode('opaque', value, [])
      : undefined;
  }

  /** Calls `createNode` for `value`, unless the graph is too large or too deep. */
  #createWithinLimits(value: Value, createNode: () => RangeNode | undefined): RangeNode | undefined {
    if (this.#depth >= MAX_DEPTH || this.#traits.size >= MAX_NODE_COUNT) return this.#addOpaqueNode(value);
    this.#depth++;
    const node = createNode();
    this.#depth--;
    return node;
  }

  #getNode(value: Value): RangeNode | undefined {
    return this.#valueNodes.getOrInsertComputed(value, () =>
      this.#createWithinLimits(value, () => this.#createNode(value) ?? this.#addOpaqueNode(value)),
    );
  }

  #createNode(value: Value): RangeNode | undefined {
    if (value.input?.kind === 'parameter') {
      const { role } = this.#kernel.parameters[value.input.index];
      const previousRole = this.#kernel.parameters[value.input.index - 1]?.role;
      // The length of a shared or scratch array follows an offset, and is not among the arguments.
      const isArgument = role === 'value' || (role === 'length' && previousRole === 'address');
      return isArgument ? this.#addNode('argument', value, []) : undefined;
    }
    const computation = this.#getComputation(value);
    if (!computation) return this.#createParameterNode(value);
    const { op, args } = computation;
    const known = this.#conditions.positions.get(value);
    const operands = (op === 'select' ? args.slice(1) : args).map((arg) => this.#getRefinedNode(arg, known));
    if (!operands.every((operand) => operand !== undefined)) return undefined;
    return this.#addNode(op === 'select' ? 'hull' : op, value, operands, value.definition?.noWrap);
  }

  #createParameterNode(value: Value): RangeNode | undefined {
    const parameter = this.#conditions.labelParameters.get(value);
    if (!parameter) return undefined;
    const { isLoop, edges } = parameter;
    const operands = (isLoop ? edges.slice(0, 1) : edges).map((edge) =>
      this.#getRefinedNode(edge.value, edge.known),
    );
    if (!operands.every((operand) => operand !== undefined)) return undefined;
    const node = this.#addNode(isLoop ? 'loop' : 'hull', value, operands);
    if (isLoop) this.#loops.push([value, node]);
    return node;
  }

  /** This comes last, since a back edge depends on the parameter that it passes a value to. */
  #addBackEdges(): void {
    for (const [parameter, node] of this.#loops) {
      for (const { value, known } of this.#conditions.labelParameters.get(parameter)!.edges.slice(1))
        node.operands.push(this.#getRefinedNode(value, known) ?? this.#addNode('opaque', parameter, []));
    }
  }

  #getComputation(value: Value): Computation | undefined {
    const computation = this.#hints.idioms.get(value) ?? this.#readDefinition(value);
    if (computation) this.computations.set(value, { op: computation.op, args: computation.args });
    return computation;
  }

  #readDefinition({ definition }: Value): Computation | undefined {
    if (!definition) return undefined;
    const { op, args } = definition;
    if (op === 'assumeBelow') return { op: 'indexBelow', args: args.slice(1) };
    const dividend =
      op === 'div' && args[0].type === 'f64' ? this.#findExactDividend(args[0], args[1]) : undefined;
    if (dividend) return { op: 'quotient', args: [dividend, args[1]] };
    return op === 'select' || UNCHANGED_OPERATORS.has(op) ? { op: op as RangeOperator, args } : undefined;
  }

  /** Returns `a` if `multiple` is `a - a % divisor`. */
  #findExactDividend(multiple: Value, divisor: Value): Value | undefined {
    const difference = stripConversions(multiple).definition;
    if (difference?.op !== 'sub') return undefined;
    const [minuend, subtrahend] = difference.args;
    const remainder = this.#hints.idioms.get(subtrahend) ?? stripConversions(subtrahend).definition;
    const isMatch =
      remainder?.op === 'rem' &&
      areEqual(remainder.args[0], minuend) &&
      areEqual(getWrittenDivisor(remainder.args[1]), divisor);
    return isMatch ? minuend : undefined;
  }

  /** Returns the node of `value` at a position where `known` holds. */
  #getRefinedNode(value: Value, known: Ordering | undefined): RangeNode | undefined {
    const subject = stripConversions(value);
    let ordering = known;
    while (ordering && ordering.low !== subject && (ordering.high !== subject || ordering.op === 'ult'))
      ordering = ordering.previous;
    if (!ordering || value.constant !== undefined) return this.#getNode(value);
    const nearest = ordering;
    return this.#refinedNodes
      .getOrInsertComputed(nearest, () => new Map())
      .getOrInsertComputed(value, () =>
        this.#createWithinLimits(value, () => this.#refineNode(value, nearest)),
      );
  }

  #refineNode(value: Value, { op, low, high, previous }: Ordering): RangeNode | undefined {
    const isLow = low === stripConversions(value);
    const limit = this.#getRefinedNode(isLow ? high : low, previous);
    // This is the test of a range loop. Ignoring how its counter steps keeps the graph free of cycles.
    if (op === 'ult' && value === low) return this.#addNode('indexBelow', value, [limit!]);
    const node = this.#getRefinedNode(value, previous);
    if (!node || !limit || op === 'ult') return node;
    const [strict, inclusive] = isLow ? (['below', 'atMost'] as const) : (['above', 'atLeast'] as const);
    return this.#addNode(op === 'lt' ? strict : inclusive, value, [node, limit]);
  }
}
