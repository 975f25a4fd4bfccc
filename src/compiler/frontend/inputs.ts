// The values that exist when a kernel starts: its parameters, the addresses of its arrays and its launch registers.
import type { LaunchRegister, ParameterRole } from '../../abi/manifest.js';
import { alignUp, MAX_LENGTH, MAX_THREADS_PER_BLOCK, type ScalarType } from '../../abi/scalars.js';
import {
  createConstantValue,
  createValue,
  type Interval,
  type KernelParameter,
  type Loop,
  type Value,
} from '../ir/ir.js';
import type { StaticLaunchConfig } from '../options.js';

const MAX_GRID_HEIGHT = 65535;
/** Static shared memory is limited to 48 KB, and the library's collectives need part of it. */
const USER_STATIC_SHARED_BYTES = 44 * 1024;

export const LENGTH_INTERVAL: Interval = { min: 0n, max: BigInt(MAX_LENGTH) };

export class Inputs {
  readonly parameters: KernelParameter[] = [];
  readonly #registers = new Map<string, Value>();
  readonly starts = {
    dynamicShared: createValue('u32', undefined, { kind: 'dynamicShared' }),
    dynamicScratch: createValue('u64', undefined, { kind: 'dynamicScratch' }),
  };
  readonly #dynamicArrays = new Map<string, [Value, Value]>();
  readonly #arrays = new Map<string, Value>();
  #staticSharedBytes = 0;
  #variable: string | undefined;

  readonly #launchConfig: StaticLaunchConfig;

  constructor(launchConfig: StaticLaunchConfig) {
    this.#launchConfig = launchConfig;
  }

  addParameter(name: string, role: ParameterRole, type: ScalarType, elementBytes?: number): Value {
    const input = { kind: 'parameter', index: this.parameters.length } as const;
    const value = createValue(type, role === 'length' ? LENGTH_INTERVAL : undefined, input);
    this.parameters.push({ name, role, value, elementBytes });
    return value;
  }

  /** Runs `lower`. The arrays that it allocates are named `variable` in the simulator's reports. */
  withVariableName<Result>(variable: string | undefined, lower: () => Result): Result {
    const outer = this.#variable;
    this.#variable = variable ?? outer;
    const result = lower();
    this.#variable = outer;
    return result;
  }

  /** Returns the parameters of the array allocated at `site`, whose size is computed at launch. */
  getDynamicArray(site: string): [offset: Value, length: Value] {
    if (!this.#dynamicArrays.has(site)) {
      const name = this.#variable ?? `array ${this.#dynamicArrays.size}`;
      this.#dynamicArrays.set(site, [
        this.addParameter(name, 'offset', 'u32'),
        this.addParameter(`${name}.length`, 'length', 'i32'),
      ]);
    }
    return this.#dynamicArrays.get(site)!;
  }

  /** Returns the address of the fixed-size array allocated at `site`, or undefined if static shared memory is full. */
  getFixedArray(
    site: string,
    kind: 'shared' | 'local',
    bytes: number,
    enclosingLoops: readonly Loop[],
  ): Value | undefined {
    const key = `${site}:${bytes}`;
    if (!this.#arrays.has(key)) {
      if (kind === 'shared' && this.#staticSharedBytes + bytes > USER_STATIC_SHARED_BYTES) return undefined;
      if (kind === 'shared') this.#staticSharedBytes += alignUp(bytes, 16);
      this.#arrays.set(
        key,
        createValue(kind === 'shared' ? 'u32' : 'u64', undefined, { kind, bytes, name: this.#variable }),
      );
    }
    const array = this.#arrays.get(key)!;
    Object.assign(array.input!, { enclosingLoops: [...enclosingLoops] });
    return array;
  }

  getLaunchRegister(register: LaunchRegister, axis: number): Value {
    const key = `${register}${axis}`;
    if (!this.#registers.has(key)) {
      const [minExtent, maxExtent] =
        register.startsWith('thread') || register === 'blockDim'
          ? this.#getBlockExtent(axis)
          : this.#getGridExtent(axis);
      const [min, max] = (register.endsWith('Dim') ? [minExtent, maxExtent] : [0, maxExtent - 1]).map(BigInt);
      this.#registers.set(
        key,
        min === max
          ? createConstantValue('i32', min)
          : createValue('i32', { min, max }, { kind: 'launch', register, axis }),
      );
    }
    return this.#registers.get(key)!;
  }

  #getBlockExtent(axis: number): [number, number] {
    const fixedExtent = this.#launchConfig.threadsPerBlock?.[axis];
    return fixedExtent ? [fixedExtent, fixedExtent] : [1, axis === 0 ? MAX_THREADS_PER_BLOCK : 1];
  }

  #getGridExtent(axis: number): [number, number] {
    if (axis >= this.#launchConfig.gridAxes) return [1, 1];
    const threads = this.#launchConfig.threadsPerBlock?.reduce((product, extent) => product * extent) ?? 1;
    return [1, axis === 0 ? Math.floor(MAX_LENGTH / threads) : MAX_GRID_HEIGHT];
  }
}
