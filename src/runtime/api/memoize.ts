// A cache for kernel factories. An arrow function is a new object each time its expression is evaluated, so functions
// are compared by their source and by what they capture.
import { getFunctionSource, type FunctionSource } from '../../abi/device-function.js';
import { listFreeNames } from '../../compiler/index.js';

/** A callback whose captures keep changing must not keep a kernel for each value. */
const MAX_ENTRIES = 128;

const UNINITIALIZED = Symbol('uninitialized');

function readCapture(source: FunctionSource, name: string): unknown {
  try {
    return source.capture(name);
  } catch {
    return UNINITIALIZED;
  }
}

/** Whether `a` and `b` compile to the same code. `visited` maps the functions under comparison, which may be recursive. */
function areEquivalent(a: unknown, b: unknown, visited?: Map<object, object>): boolean {
  if (Object.is(a, b)) return true;
  if (typeof a !== 'function' || typeof b !== 'function') return false;
  const [first, second] = [getFunctionSource(a), getFunctionSource(b)];
  if (!first || first.module !== second?.module || first.start !== second.start) return false;
  // A kernel can also read the properties of a function, and the class of a method.
  if (first.hostClass || Object.keys(a).length > 0 || Object.keys(b).length > 0) return false;
  if (visited?.has(a)) return visited.get(a) === b;
  const pairs = (visited ?? new Map<object, object>()).set(a, b);
  return listFreeNames(first).every((name) =>
    areEquivalent(readCapture(first, name), readCapture(second, name), pairs),
  );
}

/**
 * Returns `factory` with a cache of its latest 128 results, so that the kernels in them compile once. Two device
 * functions are the same argument if they have the same source and capture the same values. All other arguments are
 * compared with `Object.is`.
 * @example
 * const getMapKernel = memoizeKernels((fn: (x: f32) => f32) =>
 *   kernel((values: Float32Array) => {
 *     for (const i of grid.range(values.length)) values[i] = fn(values[i]);
 *   }),
 * );
 */
export function memoizeKernels<Factory extends (...args: never[]) => unknown>(factory: Factory): Factory {
  /** The most recently used is first. */
  const entries: { args: never[]; result: unknown }[] = [];
  const getResult = (...args: never[]): unknown => {
    const index = entries.findIndex(
      (entry) =>
        entry.args.length === args.length &&
        entry.args.every((arg, position) => areEquivalent(arg, args[position])),
    );
    if (index === 0) return entries[0].result;
    const entry = index < 0 ? { args, result: factory(...args) } : entries.splice(index, 1)[0];
    if (entries.unshift(entry) > MAX_ENTRIES) entries.pop();
    return entry.result;
  };
  return getResult as Factory;
}
