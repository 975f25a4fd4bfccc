import { expect, test } from 'vitest';
import { getCommandOutput } from './run-example.js';

test('the group-by and top-k agree with plain TypeScript', () => {
  expect(getCommandOutput('examples/top-products.ts')).toMatch(
    /^(product \d+: [\d.]+\n){5}.* the same ranking\.\n$/,
  );
});
