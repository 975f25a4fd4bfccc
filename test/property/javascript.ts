// Runs a program as plain JavaScript, one row at a time, and records the values that each row computes. The
// engine evaluates every operator: instrumentation only wraps expressions in calls that record values.
import { compileFunction } from 'node:vm';
import MagicString from 'magic-string';
import { parseSync, type Node } from 'oxc-parser';
import { walk } from 'oxc-walker';
import { f32, f64, i32, i64, local, u32, u64 } from 'warpstep';
import { iterateRange } from './features/ranges.js';
import { ROUNDING_CALL, ROUNDING_MARKER } from './markers.js';
import { FIELD_KEYS } from './objects.js';
import { copyArguments, ROW_COUNT, type Arguments, type Program } from './program.js';

/**
 * No single expression on 64-bit operands reaches this. It stops loops that square a bigint, which would not
 * finish.
 */
const MAX_BIGINT = 2n ** 4096n;

const INSTRUMENTED_NODE_TYPES = new Set([
  'BinaryExpression',
  'UnaryExpression',
  'AssignmentExpression',
  'CallExpression',
  'Literal',
]);

/** The reason that a row stopped early in JavaScript. The kernel must fail at that point or before it. */
export class RowFailure {
  constructor(
    readonly kind: 'bounds' | 'overflow',
    readonly offset?: number,
    readonly index?: number,
  ) {}
}

export class Observations {
  /** The results outside 0 to 2^31 - 1, which some integer type cannot hold, by their offset in the source. */
  readonly extremes = new Map<number, Set<number | bigint>>();
  hasZeroDivisor = false;
  /** Whether integer operands produced -0, where a kernel's integers produce 0. */
  hasNegativeZero = false;
  failure: RowFailure | undefined;
  readonly #operands: unknown[] = [];

  recordResult<T>(offset: number, value: T): T {
    if (typeof value !== 'number' && typeof value !== 'bigint') return value;
    if (value >= 0 && value < 2 ** 31) return value;
    if (typeof value === 'bigint' && (value > MAX_BIGINT || value < -MAX_BIGINT))
      throw new RowFailure('overflow');
    this.extremes.set(offset, (this.extremes.get(offset) ?? new Set()).add(value));
    return value;
  }

  /** Records `before + step`, and returns `before`, which is the value of a postfix update. */
  recordUpdate<T extends number | bigint>(offset: number, step: number, before: T): T {
    this.recordResult(offset, typeof before === 'bigint' ? before + BigInt(step) : Number(before) + step);
    return before;
  }

  recordOperand<T>(value: T): T {
    this.#operands.push(value);
    return value;
  }

  recordDivisor<T>(value: T): T {
    this.hasZeroDivisor ||= Number(value) === 0;
    return value;
  }

  /** Records the `value` of an operator that can produce -0, after its `count` operands were recorded. */
  recordSignedResult<T>(count: number, value: T): T {
    const operands = this.#operands.splice(-count);
    this.hasNegativeZero ||= Object.is(value, -0) && operands.every(Number.isInteger);
    return value;
  }

  /** A rounded quotient of integers is an integer too. */
  recordRoundedResult<T>(value: T): T {
    this.hasNegativeZero ||= Object.is(value, -0);
    return value;
  }

  loadVector(offset: number, array: number[], index: number, length: number): number[] {
    if (!(Number.isInteger(index) && index >= 0 && index + length <= array.length))
      throw new RowFailure('bounds', offset, index);
    return Array.from(array.slice(index, index + length), (element) => this.recordResult(offset, element));
  }

  storeVector(offset: number, array: number[], index: number, values: number[]): void {
    this.loadVector(offset, array, index, values.length);
    values.forEach((value, position) => (array[index + position] = value));
  }

  createCheckedArray(offset: number, array: unknown[]): unknown[] {
    const checkIndex = (key: string | symbol): number => {
      const index = Number(key);
      if (Number.isInteger(index) && index >= 0 && index < array.length) return index;
      throw new RowFailure('bounds', offset, index);
    };
    return new Proxy(array, {
      get: (_, key) => this.recordResult(offset, array[checkIndex(key)]),
      set: (_, key, value) => Reflect.set(array, checkIndex(key), value),
    });
  }
}

function instrumentOperands(node: Node, wrapNode: (target: Node, call: string) => void): void {
  if (node.type === 'UnaryExpression' && node.operator === '-') {
    wrapNode(node, 'recordSignedResult(1, ');
    wrapNode(node.argument, 'recordOperand(');
  } else if (node.type === 'BinaryExpression' && ['*', '/', '%'].includes(node.operator)) {
    wrapNode(node, 'recordSignedResult(2, ');
    wrapNode(node.left, 'recordOperand(');
    wrapNode(node.right, 'recordOperand(');
    if (node.operator !== '*') wrapNode(node.right, 'recordDivisor(');
  } else if (node.type === 'AssignmentExpression' && ['*=', '%='].includes(node.operator)) {
    wrapNode(node, 'recordRoundedResult(');
  } else if (node.type === 'AssignmentExpression' && node.operator === '/=') {
    wrapNode(node.right, 'recordDivisor(');
  } else if (node.type === 'CallExpression' && node.callee.type === 'MemberExpression') {
    const { property } = node.callee;
    if (property.type === 'Identifier' && /ceil|trunc|floor/.test(property.name))
      wrapNode(node, 'recordRoundedResult(');
  }
}

/** Returns `source` without its types and imports, and with calls that report to `observations`. */
function instrumentSource(source: string): string {
  const text = new MagicString(source);
  const wrapNode = (target: Node, call: string): void => {
    text.appendRight(target.start, `observations.${call}`).prependLeft(target.end, ')');
  };
  walk(parseSync('program.ts', source).program, {
    enter(node, parent) {
      if (node.type === 'ImportDeclaration' || node.type.startsWith('TS')) {
        text.remove(node.start, node.end);
        return this.skip();
      }
      if (parent?.type === 'Property' && parent.key === node) return;
      if (node.type === 'ExportNamedDeclaration') text.remove(node.start, node.declaration!.start);
      if (node.type === 'UpdateExpression') {
        const step = node.prefix ? 0 : node.operator === '++' ? 1 : -1;
        wrapNode(node, `recordUpdate(${node.start}, ${step}, `);
      }
      const isNonFinite = node.type === 'Identifier' && ['NaN', 'Infinity'].includes(node.name);
      if (INSTRUMENTED_NODE_TYPES.has(node.type) || isNonFinite)
        wrapNode(node, `recordResult(${node.start}, `);
      if (
        node.type === 'CallExpression' &&
        /^(load|store)Vector\(/.test(source.slice(node.start, node.end))
      ) {
        text.appendRight(node.start, 'observations.');
        text.appendLeft(node.arguments[0].start, `${node.start}, `);
      }
      if (node.type === 'MemberExpression' && node.computed)
        wrapNode(node.object, `createCheckedArray(${node.start}, `);
      if (node.type === 'ForOfStatement' || node.type === 'ArrowFunctionExpression') {
        // No expression in the source loads the element, so it is recorded at the start of the body.
        const bindings = node.type === 'ForOfStatement' ? [node.left] : node.params;
        const element = /element\d+/.exec(bindings.map(({ start, end }) => source.slice(start, end)).join());
        if (element)
          text.appendLeft(node.body.start + 1, `observations.recordResult(${node.start}, ${element[0]});`);
      }
      instrumentOperands(node, wrapNode);
    },
  });
  return text.toString();
}

/** Programs call this only with a vector that is inside `array`. */
export function loadVector(array: Int32Array, index: number, count: number): number[] {
  return [...array.subarray(index, index + count)];
}

export interface Reference {
  readonly rows: readonly Observations[];
  readonly args: Arguments;
}

export function runInJavaScript(program: Program): Reference {
  const conversions = { f32, f64, i32, i64, u32, u64, loadVector, local };
  const names = ['observations', 'kernel', 'threadIdx', 'grid', ...Object.keys(conversions)];
  const source = instrumentSource(program.source.replaceAll(ROUNDING_MARKER, ROUNDING_CALL));
  const createKernel = compileFunction(`${source}\nreturn generated;`, names);
  const args = copyArguments(program.args);
  const scalarArguments = [
    args.scale,
    ...Object.values(args).flatMap((argument) => FIELD_KEYS.map((key) => argument[key])),
  ];
  const rows = Array.from({ length: ROW_COUNT }, (_, row) => {
    const observations = new Observations();
    for (const value of scalarArguments) observations.recordResult(-1, value);
    const grid = { range: (...bounds: number[]) => iterateRange(row, ROW_COUNT, bounds) };
    try {
      createKernel(
        observations,
        (fn) => fn,
        { x: row },
        grid,
        ...Object.values(conversions),
      )(...Object.values(args));
    } catch (error) {
      // JavaScript throws a RangeError for a bigint that has no value, such as 1n / 0n.
      if (!(error instanceof RowFailure) && (error as Error).name !== 'RangeError') throw error;
      observations.failure = error instanceof RowFailure ? error : new RowFailure('overflow');
    }
    return observations;
  });
  return { rows, args };
}
