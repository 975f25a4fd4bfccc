import { expect, test } from 'vitest';
import { kernel, type f32, type f64, type i32 } from 'warpstep';
import { getMathFunction, computeRemainder } from './evaluate.js';
import { FUNCTION_NAMES } from './inputs.js';

function compileForBothTypes(fn: (...args: number[]) => number): { f32: string; f64: string } {
  const isBinary = fn.length === 2;
  const callWithArity = (x: number, y: number): number => (isBinary ? fn(x, y) : fn(x));
  return {
    f32: kernel((x: f32, y: f32) => callWithArity(x, y)).ptx(1, 1),
    f64: kernel((x: f64, y: f64) => callWithArity(x, y)).ptx(1, 1),
  };
}

/** Every run-time check compiles to an atomic instruction, which acquires the failure record. */
const CHECK_PATTERN = /atom\./;

test('the pattern for run-time checks matches an overflow check', () => {
  expect(kernel((n: i32) => n + 1).ptx(1)).toMatch(CHECK_PATTERN);
});

test.each(FUNCTION_NAMES)('the PTX of %s has no check, no approximation, and no f64 for an f32', (name) => {
  const { f32, f64 } = compileForBothTypes(getMathFunction(name));
  expect(f32).not.toContain('.f64');
  expect(f32 + f64).not.toContain('.approx');
  expect(f32 + f64).not.toMatch(CHECK_PATTERN);
});

test('the PTX of % has no f64 for an f32', () => {
  expect(compileForBothTypes(computeRemainder).f32).not.toMatch(/\.f64|\.approx/);
});
