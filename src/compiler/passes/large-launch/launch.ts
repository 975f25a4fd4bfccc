// What the passes for large launches know about the launch, and what they tell the runtime.
import type { LargeLaunch } from '../../../abi/manifest.js';
import { MAX_THREADS_PER_BLOCK } from '../../../abi/scalars.js';
import { createNumericConstant, type Builder } from '../../ir/builder.js';
import { createValue, type KernelIr, type Value } from '../../ir/ir.js';

/**
 * Records that a pass would speed up `kernel` in launches of at least `minLength` iterations, and returns whether this
 * compilation is the one for such launches. If so, the pass must transform it, and `traits` describe the result.
 */
export function requestLargeLaunch(kernel: KernelIr, { minLength, ...traits }: LargeLaunch): boolean {
  kernel.largeLaunch = {
    ...kernel.largeLaunch,
    ...(kernel.isForLargeLaunch && traits),
    minLength: Math.min(kernel.largeLaunch?.minLength ?? Infinity, minLength),
  };
  return kernel.isForLargeLaunch === true;
}

function createLaunchRegister(register: 'threadIdx' | 'blockDim', axis: number): Value {
  return createValue(
    'i32',
    { min: 0n, max: BigInt(MAX_THREADS_PER_BLOCK) },
    { kind: 'launch', register, axis },
  );
}

export function createBlockSize({ threadsPerBlock }: KernelIr): Value {
  if (!threadsPerBlock) return createLaunchRegister('blockDim', 0);
  return createNumericConstant(
    'i32',
    threadsPerBlock.reduce((product, extent) => product * extent),
  );
}

export function emitRankInBlock(builder: Builder, { threadsPerBlock }: KernelIr): Value {
  const [x, y, z] = [0, 1, 2].map((axis) => createLaunchRegister('threadIdx', axis));
  if (!threadsPerBlock) return x;
  const row = builder.emitOpcode('add', builder.emitOpcode('mul', z, threadsPerBlock[1]), y);
  return builder.emitOpcode('add', builder.emitOpcode('mul', row, threadsPerBlock[0]), x);
}
