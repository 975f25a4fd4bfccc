// The options that the algorithms share, and the checks of their arguments.
import { inspect } from 'node:util';
import {
  DeviceArray,
  runSequence,
  type AnyArray,
  type CallOptions,
  type Sequence,
  type TypedArray,
} from 'warpstep';
import { findNonAssociativeElements } from './associativity.js';

export interface AlgorithmOptions extends CallOptions {
  /** An array of one element: how many leading elements of the input to process. The device reads it. */
  readonly inputCount?: AnyArray<Int32Array>;
}

export interface CountOptions extends AlgorithmOptions {
  /** An array of one element that receives the count, which then does not go to the host. */
  readonly outputCount?: AnyArray<Int32Array>;
}

/** The count on the host, unless `Options` has an `outputCount`. */
export type CountResult<Options> = Options extends { readonly outputCount: object } ? void : number;

/** The type of the elements of `T`: `number` or `bigint`. */
export type Element<T extends TypedArray> = T[number];

export type Value = number | bigint;

export type Operator<T> = (a: T, b: T) => T;

/** Any typed array with the elements of `T`, whatever kind of buffer is behind it. */
export type SameType<T extends TypedArray> = AnyArray<
  TypedArray & { readonly [Symbol.toStringTag]: T[typeof Symbol.toStringTag] }
>;

/** `T` as a callback receives it, with a typed array for each device array. */
export type InKernel<T> =
  T extends DeviceArray<infer Elements>
    ? Elements
    : T extends TypedArray
      ? T
      : { [K in keyof T]: InKernel<T[K]> };

export type ArrayConstructor = (typeof globalThis)[DeviceArray['type']];

export function getConstructor(array: DeviceArray): ArrayConstructor {
  return globalThis[array.type];
}

export function describeArgument(value: unknown): string {
  if (typeof value === 'function') return 'a function';
  return Array.isArray(value)
    ? 'a plain array'
    : inspect(value, { depth: 0, maxStringLength: 40, breakLength: Infinity });
}

/** One call of an algorithm, with each of its arrays on the device. Its methods take the arrays' parameter names. */
export class AlgorithmCall<Name extends string> {
  readonly sequence: Sequence;
  readonly arrays: Readonly<Record<Name, DeviceArray>>;
  readonly inputCount: DeviceArray<Int32Array> | undefined;
  readonly outputCount: DeviceArray<Int32Array> | undefined;
  /** The option `parameters`, with device arrays for its typed arrays. */
  readonly parameters: unknown;
  readonly #name: string;
  /** The input arrays as the caller passed them, if an operator may be tried on their elements on the host. */
  readonly #inputs: Record<string, unknown> | undefined;

  constructor(
    name: string,
    sequence: Sequence,
    arrays: Record<string, unknown>,
    inputs: Record<string, unknown> | undefined,
  ) {
    this.#name = name;
    this.#inputs = inputs;
    this.sequence = sequence;
    this.arrays = arrays as Record<Name, DeviceArray>;
    this.inputCount = this.#checkCount('inputCount', arrays.inputCount);
    this.outputCount = this.#checkCount('outputCount', arrays.outputCount);
    this.parameters = arrays.parameters;
  }

  /** Throws an `ErrorType` which says that the parameter `subject` has the given `problem`. */
  rejectArgument(
    subject: string,
    problem: string,
    ErrorType: new (message: string) => Error = TypeError,
  ): never {
    throw new ErrorType(`Argument ${subject} of ${this.#name} ${problem}.`);
  }

  assertArray(subject: Name): void {
    const value: unknown = this.arrays[subject];
    if (!(value instanceof DeviceArray))
      this.rejectArgument(subject, `must be a typed array or a device array, not ${describeArgument(value)}`);
  }

  assertFunction(subject: string, value: unknown): void {
    if (typeof value !== 'function')
      this.rejectArgument(subject, `must be a function, not ${describeArgument(value)}`);
  }

  /** Throws unless `operator` is a function that may be associative on the elements of `array`. */
  assertOperator(operator: unknown, array: Name): void {
    this.assertFunction('operator', operator);
    const counterexample = findNonAssociativeElements(operator as Operator<number>, this.#inputs?.[array]);
    if (counterexample)
      this.rejectArgument(
        'operator',
        `must be associative, but its result for ${counterexample.join(', ')} depends on the grouping. Unlike the callback of Array.prototype.reduce, it combines two partial results. Transform the elements with mapArray first`,
      );
  }

  /** Throws unless `value`, the parameter `subject`, is a number or a bigint as the elements of `array` are. */
  assertElement(subject: string, value: unknown, array: Name): void {
    const { type } = this.arrays[array];
    const expected = type.startsWith('Big') ? 'bigint' : 'number';
    if (typeof value !== expected)
      this.rejectArgument(
        subject,
        `must be a ${expected} for ${array} of type ${type}, not ${describeArgument(value)}`,
      );
  }

  assertSameType(subject: Name, other: Name): void {
    const [actual, expected] = [this.arrays[subject].type, this.arrays[other].type];
    if (actual !== expected)
      this.rejectArgument(subject, `must have the type of ${other}, ${expected}, not ${actual}`);
  }

  assertSameLength(subject: Name, other: Name): void {
    const [actual, expected] = [this.arrays[subject].length, this.arrays[other].length];
    if (actual !== expected)
      this.rejectArgument(
        subject,
        `must have the length of ${other}, ${expected}, not ${actual}`,
        RangeError,
      );
  }

  #checkCount(subject: string, value: unknown): DeviceArray<Int32Array> | undefined {
    if (
      value === undefined ||
      (value instanceof DeviceArray && value.type === 'Int32Array' && value.length === 1)
    )
      return value as DeviceArray<Int32Array> | undefined;
    const actual =
      value instanceof DeviceArray ? `${value.length} of type ${value.type}` : describeArgument(value);
    return this.rejectArgument(subject, `must be an Int32Array or device array of one i32, not ${actual}`);
  }
}

/** What is the same in every call of an algorithm. */
export interface Algorithm {
  readonly name: string;
  /** The options that it takes besides those of `CallOptions`. */
  readonly ownOptions: readonly string[];
  /** Whether an output may be exactly the elements of an input. No other overlap with an output is allowed. */
  readonly canRunInPlace: boolean;
}

/** `ownOptions` are the options that the algorithm `name` takes besides those of `AlgorithmOptions`. */
export function defineAlgorithm(name: string, ownOptions: string[] = [], canRunInPlace = false): Algorithm {
  return { name, ownOptions: [...ownOptions, 'inputCount'], canRunInPlace };
}

/** The arguments of one call. The arrays are under their parameter names. */
interface CallArguments<Read extends string, Written extends string> {
  readonly reads?: Readonly<Record<Read, unknown>>;
  readonly writes?: Readonly<Record<Written, unknown>>;
  readonly options: (CountOptions & { readonly parameters?: unknown }) | undefined;
}

/** Whether an array in `value`, which may be nested in objects and tuples, overlaps `output`. */
function hasOverlap(value: unknown, output: DeviceArray, visited?: Set<unknown>): boolean {
  if (value instanceof DeviceArray) return value.overlaps(output);
  if (typeof value !== 'object' || value === null || visited?.has(value)) return false;
  visited = (visited ?? new Set()).add(value);
  for (const field of Object.values(value)) if (hasOverlap(field, output, visited)) return true;
  return false;
}

function areSameElements(a: DeviceArray, b: DeviceArray): boolean {
  // Of two views of one size, the first elements overlap only if the views start together.
  return (
    a.length === b.length && a.byteLength === b.byteLength && a.subarray(0, 1).overlaps(b.subarray(0, 1))
  );
}

/** Checks the arrays of a call of `algorithm`, and calls `queueWork` with them in a sequence. */
export function runAlgorithm<Result, Read extends string = never, Written extends string = never>(
  { name, ownOptions, canRunInPlace }: Algorithm,
  { reads: inputs, writes: outputs, options }: CallArguments<Read, Written>,
  queueWork: (call: AlgorithmCall<Read | Written>) => Result,
): Promise<Awaited<Result>> {
  const { inputCount, outputCount, parameters, timeoutMs, signal } = options ?? {};
  // Elements past `inputCount` are arbitrary, and nothing could stop an operator that hangs on the host.
  const canSample = (inputCount ?? timeoutMs ?? signal) === undefined;
  const reads =
    inputCount === undefined && parameters === undefined ? inputs : { ...inputs, inputCount, parameters };
  const writes = outputCount === undefined ? outputs : { ...outputs, outputCount };
  return runSequence(
    { name, reads, writes, options, ownOptions },
    (sequence, arrays: Record<string, unknown>) => {
      const call = new AlgorithmCall<Read | Written>(name, sequence, arrays, canSample ? inputs : undefined);
      for (const subject in inputs) call.assertArray(subject);
      for (const subject in outputs) call.assertArray(subject);
      for (const subject in writes) {
        const output = arrays[subject] as DeviceArray;
        for (const other in arrays) {
          if (other === subject || !hasOverlap(arrays[other], output)) continue;
          if (!canRunInPlace || !Object.hasOwn(inputs!, other))
            call.rejectArgument(subject, `must not overlap ${other}`, RangeError);
          if (!areSameElements(output, arrays[other] as DeviceArray))
            call.rejectArgument(
              subject,
              `must be either the same elements as ${other} or disjoint from it`,
              RangeError,
            );
        }
      }
      return queueWork(call);
    },
  );
}
