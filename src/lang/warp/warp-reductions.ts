// Reductions and scans across the lanes of a warp that have not returned.
import { WARP_SIZE } from '../../abi/scalars.js';
import { u32, type i32, type Numeric } from '../intrinsics/scalars.js';
import { getLaneIndex } from '../intrinsics/threads.js';
import { failEmptyReduction, type Operator, type Prefix } from '../reductions.js';
import { computeBallot, shuffleValues, syncWarp } from './lane-exchange.js';

const FULL_MASK = 0xffffffff;
const DESCENDING_OFFSETS = Object.freeze([16, 8, 4, 2, 1]);
const ASCENDING_OFFSETS = Object.freeze([1, 2, 4, 8, 16]);

/** Calls `visitLane` with the index of each set bit of `lanes`, highest first. */
function forEachLane(lanes: u32, visitLane: (lane: i32) => void): void {
  for (let remaining = lanes; remaining !== 0;) {
    const highest = 31 - Math.clz32(remaining);
    visitLane(highest);
    remaining = u32(remaining ^ (1 << highest));
  }
}

/** Only ascending offsets keep the order of the operands. The descending ones fix the bits of a float `sum`. */
function getButterflyOffsets({ isCommutative }: Operator): readonly i32[] {
  return isCommutative ? DESCENDING_OFFSETS : ASCENDING_OFFSETS;
}

/** Returns to lane 0 the reduction of `values` over the first `lanes` lanes. The whole warp must call it. */
export function reduceLanes(values: Numeric[], lanes: i32, operator: Operator): Numeric[] {
  'use gpu';
  let total = values;
  for (const distance of getButterflyOffsets(operator)) {
    const other = shuffleValues(total, 'bfly', distance);
    const isReceiver = operator.isCommutative
      ? getLaneIndex() < distance
      : getLaneIndex() % (2 * distance) === 0;
    if (isReceiver && getLaneIndex() + distance < lanes) total = operator.combine(total, other);
  }
  return total;
}

/** Reduces the `values` of the lanes in the mask `contributors`, which is not empty, one lane at a time. */
function reducePartialWarp(values: Numeric[], { combine }: Operator, contributors: u32): Numeric[] {
  const highest = 31 - Math.clz32(contributors);
  let total = shuffleValues(values, 'idx', highest);
  forEachLane(u32(contributors ^ (1 << highest)), (source) => {
    total = combine(shuffleValues(values, 'idx', source), total);
  });
  return total;
}

export function reduceWarp(values: Numeric[], operator: Operator, count?: i32): Numeric[] {
  'use gpu';
  syncWarp();
  const lanes = computeBallot(true);
  if (lanes !== FULL_MASK) {
    const contributors = count === undefined ? lanes : computeBallot(getLaneIndex() < count);
    if (count !== undefined && contributors === 0) failEmptyReduction(count);
    return reducePartialWarp(values, operator, contributors);
  }
  if (!operator.isCommutative)
    return shuffleValues(reduceLanes(values, count ?? WARP_SIZE, operator), 'idx', 0);
  let total = values;
  for (const mask of DESCENDING_OFFSETS) total = operator.combine(total, shuffleValues(total, 'bfly', mask));
  return total;
}

export function scanWarp(values: Numeric[], { combine }: Operator, count?: i32): Prefix {
  'use gpu';
  syncWarp();
  const lanes = computeBallot(true);
  // A lane that does not contribute must not call the operator, and so acts as lane 0.
  const lane = count === undefined || getLaneIndex() < count ? getLaneIndex() : 0;
  let prefix = values;
  let isPresent = false;
  if (lanes === FULL_MASK) {
    [prefix, isPresent] = [shuffleValues(values, 'idx', getLaneIndex() - 1), lane > 0];
    for (const distance of ASCENDING_OFFSETS) {
      const other = shuffleValues(prefix, 'idx', getLaneIndex() - distance);
      if (lane > distance) prefix = combine(other, prefix);
    }
  } else {
    forEachLane(lanes, (source) => {
      const other = shuffleValues(values, 'idx', source);
      if (source < lane) [prefix, isPresent] = [isPresent ? combine(other, prefix) : other, true];
    });
  }
  return { values: prefix, isPresent };
}
