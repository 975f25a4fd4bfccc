// The formats of a kernel's printf.
import { expect, test } from 'vitest';
import { formatText } from '../../src/sim/semantics/printf.js';

/** The argument lies at address 8, and a string at 16. */
function formatArgument(format, argument) {
  const memory = Buffer.concat([Buffer.alloc(8), Buffer.from(argument.buffer)], 16);
  return formatText((address) => Buffer.concat([memory, Buffer.from('text\0')])[address], format, 8).text;
}

test.each([
  ['%d|%i', [-5, 7], '-5|7'],
  ['%u %hd', [-1, 65535], '4294967295 -1'],
  ['%+05d|% d', [42, 42], '+0042| 42'],
  ['%-6.3d|%06.0d|', [-7, 0], '-007  |      |'],
  ['%#X %#o', [255, 8], '0XFF 010'],
  ['%*d|', [-3, 1], '1  |'],
  ['%llu', [-1, -1], '18446744073709551615'],
  ['%3c%%%y', [65], '  A%%y'],
  ['%6.2s|', [16], '    te|'],
  ['%s', [0], '(null)'],
  ['%p', [1, 2], '0x200000001'],
])('%s of the words %j', (format, words, text) =>
  expect(formatArgument(format, Int32Array.from(words))).toBe(text),
);

test.each([
  ['%.0f', 2.5, '2'],
  ['%.2f', 0.375, '0.38'],
  ['%#.0f', -0, '-0.'],
  ['%f', 1e23, '99999999999999991611392.000000'],
  ['%08.2f', -1.005, '-0001.00'],
  ['%.2e', 9.996, '1.00e+01'],
  ['%E', 5e-324, '4.940656E-324'],
  ['%e', 0, '0.000000e+00'],
  ['%g', 100_000, '100000'],
  ['%g', 999_999.5, '1e+06'],
  ['%g', 0.000_125, '0.000125'],
  ['%#.3g', 1e-5, '1.00e-05'],
  ['%a', 0.75, '0x1.8p-1'],
  ['%.1a', 1.96875, '0x2.0p+0'],
  ['%05f', -Infinity, ' -inf'],
  ['%F', NaN, 'NAN'],
])('%s of %d', (format, value, text) => expect(formatArgument(format, Float64Array.of(value))).toBe(text));
