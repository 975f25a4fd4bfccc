// The Jacobi example, from its command line.
import { describe, expect, test } from 'vitest';
import {
  getCommandOutput,
  getProgramOutput,
  PROGRAM_TIMEOUT_MS,
  getInputErrorMessage,
} from './run-example.js';

const EXAMPLE = 'examples/jacobi.ts';

describe('the Jacobi example', { timeout: PROGRAM_TIMEOUT_MS }, () => {
  test.each([[[]], [['45', '0.5']]])('agrees with plain TypeScript given %j', async (args) => {
    expect(await getProgramOutput(EXAMPLE, ...args)).toContain('same round with the same bits');
  });

  test('converges on a single cell in one round, and detects that in the next', () => {
    expect(getCommandOutput(EXAMPLE, '1')).toMatch(/After 2 rounds .* centre is at 40\.000/);
  });

  test('at the finest tolerance, finds the centre at the mean of the four edges', async () => {
    expect(await getProgramOutput(EXAMPLE, '7', '1e-5')).toContain('centre is at 40.000');
  });

  test.each([
    [['0'], 'n must be an integer'],
    [['2.5'], 'n must be an integer'],
    [['1e9'], 'n must be an integer'],
    [['8', '1e-30'], 'f32 resolves no finer'],
    [['8', '-1'], 'the tolerance must be'],
    [['8', 'tight'], 'the tolerance must be'],
    [['8', '1', '1'], 'usage:'],
  ])('rejects %j', async (args, message) => {
    expect(await getInputErrorMessage(EXAMPLE, ...args)).toContain(message);
  });
});
