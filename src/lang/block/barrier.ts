// The barriers of one block.
import { emitBarrier, failLaunch } from '../intrinsics/primitives.js';
import type { i32 } from '../intrinsics/scalars.js';
import { getBlockSize } from '../intrinsics/threads.js';

export function syncBlock(): void {
  'use gpu';
  emitBarrier('block');
}

export function voteAnyInBlock(condition: boolean): boolean {
  'use gpu';
  return emitBarrier('any', Boolean(condition));
}

export function countInBlock(condition: boolean): i32 {
  'use gpu';
  return emitBarrier('count', condition);
}

/**
 * A block barrier that fails if a thread has returned, since the collective `name` would then miss part of its input.
 */
export function syncWholeBlock(name: string): void {
  'use gpu';
  const arrivedCount = countInBlock(true);
  if (arrivedCount !== getBlockSize()) {
    failLaunch('barrier', `Some threads returned before ${name}, which the rest of their block reached.`, {
      'threads that arrived': arrivedCount,
      'block.size': getBlockSize(),
    });
  }
}
