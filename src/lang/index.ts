// What a kernel can call.
export { assert } from './intrinsics/assert.js';
export { atomic, fence, relaxed, type Scope } from './sync/atomics.js';
export { f32FromBits, f32ToBits, f64FromBits, f64ToBits, fma, popcount } from './intrinsics/bits.js';
export { block } from './block/block.js';
export { grid } from './grid/grid.js';
export { iterate, type Iteration } from './grid/iterate.js';
export { fastMath } from './math/fast.js';
export { tryWithLock, withLock } from './sync/lock.js';
export { mailboxes, type Mailboxes } from './sync/mailboxes.js';
export { local, scratch, shared } from './intrinsics/memory.js';
export { addressOf, ptx, spaceOf, typeOf } from './intrinsics/primitives.js';
export { seededRandom } from './intrinsics/random.js';
export { relaxedVote, type RelaxedVote } from './grid/relaxed-vote.js';
export { f32, f64, i32, i64, u32, u64 } from './intrinsics/scalars.js';
export { blockDim, blockIdx, gridDim, threadIdx } from './intrinsics/threads.js';
export { backOff, clock, nowNs, sleepCycles, sleepNs, sleepUntil } from './intrinsics/time.js';
export { trace } from './intrinsics/trace.js';
export { warp } from './warp/warp.js';
