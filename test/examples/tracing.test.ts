import { expect, test } from 'vitest';
import { getCommandOutput } from './run-example.js';

test('a 33-thread block has a full warp and one of a single lane', () => {
  expect(getCommandOutput('examples/warps.ts')).toBe('warp 0: 32 of 32 lanes\nwarp 1: 1 of 32 lanes\n');
});

test('each side of the divergent branch has its own result', () => {
  expect(getCommandOutput('examples/divergence.ts')).toBe('lane 0 ended on 2.00, and lane 31 on 4.00\n');
});
