// `mapArray`.
import {
  grid,
  kernel,
  memoizeKernels,
  type AnyArray,
  type i32,
  type Kernel,
  type TypedArray,
} from 'warpstep';
import {
  defineAlgorithm,
  runAlgorithm,
  type AlgorithmOptions,
  type Element,
  type InKernel,
} from './arguments.js';
import { limitInput } from './tiles/input.js';

export interface MapOptions<Parameters> extends AlgorithmOptions {
  /** The last argument of `fn`: numbers and arrays that may change between calls without a new compilation. */
  readonly parameters?: Parameters;
}

type ElementOf<Input> = InKernel<Input> extends infer T extends TypedArray ? Element<T> : never;

/** The elements that `fn` receives from `Input`, which is an array or a tuple of arrays. */
type ElementList<Input> = Input extends readonly AnyArray[]
  ? { -readonly [K in keyof Input]: ElementOf<Input[K]> }
  : [ElementOf<Input>];

const MAP_ARRAY = defineAlgorithm('mapArray', ['parameters'], true);

const getMapKernel = memoizeKernels((fn: (...args: unknown[]) => number | bigint) => {
  const mapArray = kernel(
    <Inputs extends [TypedArray], Parameters extends object>(
      inputs: Inputs,
      output: TypedArray,
      inputCount?: Int32Array,
      parameters?: Parameters,
    ) => {
      for (const index of grid.range(limitInput(output, inputCount).length))
        output[index] = fn(...inputs.map((array) => array[index]), index, parameters);
    },
  );
  return mapArray as unknown as Kernel<unknown[], void>;
});

/**
 * Sets each element of `output` to `fn` of the element of `input` at that index, the index and `options.parameters`.
 * If `input` is a tuple of arrays, `fn` takes an element of each. `output` may be an input.
 * @example await mapArray([prices, quantities], amounts, (price, quantity) => price * quantity);
 */
export function mapArray<
  const Input extends AnyArray | readonly AnyArray[],
  Output extends TypedArray,
  Parameters = undefined,
>(
  input: Input,
  output: AnyArray<Output>,
  fn: NoInfer<
    (...args: [...ElementList<Input>, index: i32, parameters: InKernel<Parameters>]) => Element<Output>
  >,
  options?: MapOptions<Parameters>,
): Promise<void> {
  const isTuple = Array.isArray(input) && typeof input[0] !== 'number';
  const reads: Record<string, unknown> = isTuple
    ? Object.fromEntries(Array.from(input, (array, index) => [`input[${index}]`, array]))
    : { input };
  return runAlgorithm(MAP_ARRAY, { reads, writes: { output }, options }, (call) => {
    const names = Object.keys(reads);
    for (const name of names) call.assertSameLength('output', name);
    call.assertFunction('fn', fn);
    const args = [
      names.map((name) => call.arrays[name]),
      call.arrays.output,
      call.inputCount,
      call.parameters,
    ];
    call.sequence.enqueue(getMapKernel(fn as never), ...(args as never[]));
  });
}
