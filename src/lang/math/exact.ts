// The `Math` functions whose results are exact, for both integer and float arguments.
import { ptx, typeOf } from '../intrinsics/primitives.js';
import { u32, type i32 } from '../intrinsics/scalars.js';

function isInteger(x: number): boolean {
  return typeOf(x) === 'i32' || typeOf(x) === 'u32';
}

/** Rounds `x` to the nearest integer, with ties toward +Infinity. A negative `x` that rounds to zero gives -0. */
function round(x: number): number {
  'use gpu';
  if (isInteger(x)) return x;
  const above = Math.ceil(x);
  return above - 0.5 > x ? above - 1 : above;
}

function sign(x: number): number {
  return x > 0 ? 1 : x < 0 ? -1 : x;
}

function clz32(x: number): i32 {
  return ptx('i32', 'none')`clz.b32 $0, ${u32(x)};` & 63;
}

export const exactMath = Object.freeze({ round, sign, clz32 });
