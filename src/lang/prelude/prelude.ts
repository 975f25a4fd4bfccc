// The device functions that the compiler links implicitly.
import type { Prelude } from '../../abi/primitives.js';
import { arrayMethods } from './array-methods.js';
import { joinGrid } from '../grid/discovery.js';
import { exactMath } from '../math/exact.js';
import { computeRemainder, floatMath, raiseToConstantPower } from '../math/index.js';
import { getThreadIndices, isFirstThread } from '../intrinsics/threads.js';
import { beginWarp, countLine, endWarp } from '../intrinsics/trace.js';

export const prelude: Prelude = {
  joinGrid,
  isFirstThread,
  getThreadIndices,
  beginWarp,
  endWarp,
  countLine,
  floatMath,
  exactMath,
  arrayMethods,
  computeRemainder,
  raiseToConstantPower,
};
