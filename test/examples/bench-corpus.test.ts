// The benchmark corpus at a small size: each kernel against its CUDA C++ equivalent.
import { spawnSync } from 'node:child_process';
import { beforeAll, describe, expect, test } from 'vitest';
import { CORPUS } from '../../bench/corpus/index.js';
import {
  compileWithNvcc,
  createNvccVariant,
  createWarpstepVariant,
  findMismatch,
} from '../../bench/corpus/variants.js';
import { device } from '../helpers.js';

const SIZE = 320;
const hasNvcc = spawnSync('nvcc', ['--version']).status === 0;

describe.runIf(hasNvcc || process.env.CI)('the corpus (skipped where nvcc is not installed)', () => {
  let module;
  beforeAll(async () => {
    module = await compileWithNvcc('sm_75');
  }, 120_000);

  test.each(Object.entries(CORPUS))('%s agrees with nvcc', async (name, corpusCase) => {
    const input = corpusCase.createInput(SIZE);
    using baseline = createNvccVariant(device, module, name, corpusCase, input);
    using variant = createWarpstepVariant(device, corpusCase, input, true);
    const expected = await baseline.runAndRead();
    expect(
      findMismatch(corpusCase, expected, await variant.runAndRead(new ArrayBuffer(2 ** 16))),
    ).toBeUndefined();
    // Agreement would mean nothing if neither kernel changed an array or returned a result.
    expect(expected).not.toEqual(input.args.filter((argument) => ArrayBuffer.isView(argument)));
  });
});

test('a mismatch names the array and the element', () => {
  const [bytes, floats] = [Uint8Array.of(1, 2), Float32Array.of(4)];
  expect(findMismatch({}, [floats, bytes], [floats, Uint8Array.of(1, 3)])).toBe(
    'element 1 of array 1: expected 2, got 3',
  );
  expect(findMismatch({ integerTolerance: 1 }, [bytes], [Uint8Array.of(1, 3)])).toBeUndefined();
  expect(findMismatch({}, [floats], [Float32Array.of(5)])).toBe('array 0 has a relative difference of 0.25');
  expect(findMismatch({}, [floats], [])).toBe('expected 1 outputs, got 0');
});
