// Strings and functions that a branch, a loop or an index chooses among.
'use gpu';
import { expect, test } from 'vitest';
import type { i32 } from 'warpstep';
import { expectSameAsHost, runKernel } from './harness.js';

const EACH_CASE = [[0], [1], [2], [3]];

test('a chosen string is compared, tested, joined and returned', () =>
  expectSameAsHost(
    (x: i32) => {
      const [one, other] = [x > 1 ? 'a' : '', ['a', 'b', '', 'c'][x]];
      return [one, one === other, other !== 'b', one === 'z', !one, one || 'none', typeof one, `${other}!`];
    },
    ...EACH_CASE,
  ));

test('a loop carries a state, which may be absent', () =>
  expectSameAsHost(
    (x: i32) => {
      let state: 'idle' | 'running' | 'done' | undefined;
      for (let step = 0; step < x; step++) {
        switch (state) {
          case undefined:
            state = 'idle';
            break;
          case 'idle':
            state = 'running';
            break;
          default:
            state = 'done';
        }
      }
      return state;
    },
    ...EACH_CASE,
  ));

test('a chosen string is a key, and discriminates a union of objects', () =>
  expectSameAsHost(
    (x: i32) => {
      const totals = { circle: 0, square: 0 };
      for (let size = 0; size <= x; size++) {
        const shape = size % 2 ? { kind: 'circle', size } : { kind: 'square', size };
        totals[shape.kind] += shape.size;
      }
      return totals;
    },
    ...EACH_CASE,
  ));

test('a chosen function is called with its own variables and its object', () =>
  expectSameAsHost(
    (x: i32) => {
      let calls = 0;
      const steps = [(v: number) => v + ++calls, (v: number) => v / 4, Math.abs];
      let step = steps[x % 3];
      let value = 1 - x;
      for (let trip = 0; trip < x; trip++)
        [value, step] = [step(value), step === steps[0] ? steps[1] : steps[0]];
      const counter = {
        n: 0,
        countUp() {
          this.n++;
        },
        countDown() {
          this.n--;
        },
      };
      counter[x > 1 ? 'countUp' : 'countDown']();
      return [value, calls, counter.n, (x > 1 ? Math.max : Math.min)(x, 2)];
    },
    ...EACH_CASE,
  ));

test('a message names the chosen string', async () => {
  const throwMessage = (x: i32) => {
    throw new Error(`Too ${x > 0 ? 'large' : 'small'}.`);
  };
  await expect(runKernel(throwMessage, 1)).rejects.toThrow('Too large.');
  await expect(runKernel(throwMessage, 0)).rejects.toThrow('Too small.');
});

test('a constant string has a length and character codes', () =>
  expectSameAsHost((x: i32) => ['ACGT'.charCodeAt(x), 'é😀'.charCodeAt(2), 'é😀'.length], ...EACH_CASE));
