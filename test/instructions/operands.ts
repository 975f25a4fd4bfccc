// Edge-case and pseudorandom operands, as bit patterns. Any change to them invalidates gpu-results.json.
import { hash } from 'node:crypto';

/** The widths in bits of each float format's exponent and fraction. */
export const FLOAT_FORMATS = { f16: [5, 10], bf16: [8, 7], f32: [8, 23], f64: [11, 52] };
/** Derived from a hash, so that no library upgrade can change them. */
const RANDOM_WORDS = Array.from({ length: 16_381 }, (_, index) =>
  hash('sha256', `${index}`, 'buffer').readBigUInt64LE(),
);

export function getBitWidth(type) {
  if (type === 'pred') return 1;
  return /pair|64/.test(type) ? 64 : type.endsWith('16') ? 16 : 32;
}

/** Returns the one or two numbers that `bits` encodes, or undefined if `type` is not a float type. */
export function decodeFloats(type, bits) {
  if (type.endsWith('f16x2'))
    return [bits, bits >> 16n].flatMap((half) => decodeFloats(type.slice(0, -2), half));
  if (!FLOAT_FORMATS[type]) return undefined;
  const [exponentBits, fractionBits] = FLOAT_FORMATS[type];
  const extractField = (start, length) => Number(BigInt.asUintN(length, bits >> BigInt(start)));
  const [fraction, exponent] = [extractField(0, fractionBits), extractField(fractionBits, exponentBits)];
  const sign = extractField(fractionBits + exponentBits, 1) ? -1 : 1;
  if (exponent === 2 ** exponentBits - 1) return [fraction ? NaN : sign * Infinity];
  const significand = fraction / 2 ** fractionBits + Math.min(exponent, 1);
  return [sign * significand * 2 ** (Math.max(exponent, 1) + 1 - 2 ** (exponentBits - 1))];
}

/** Returns the distance from `value` to the next larger magnitude of the float type `type`. */
export function getUlp(type, value) {
  const [exponentBits, fractionBits] = FLOAT_FORMATS[type.replace('x2', '')];
  return 2 ** (Math.max(Math.floor(Math.log2(Math.abs(value))), 2 - 2 ** (exponentBits - 1)) - fractionBits);
}

/** The binary exponents at which the range of an integer type or a narrower float type ends. */
const BOUNDARY_EXPONENTS = [
  -150, -149, -134, -133, -127, -126, -25, -24, -15, -14, 7, 8, 15, 16, 24, 31, 32, 53, 63, 64, 127,
];

function createFloatGenerator(type) {
  const [exponentBits, fractionBits] = FLOAT_FORMATS[type].map(BigInt);
  const [maxExponent, maxFraction] = [exponentBits, fractionBits].map((bits) => (1n << bits) - 1n);
  const [bias, half] = [maxExponent >> 1n, (maxFraction + 1n) >> 1n];
  const encodeFloat = (exponent, fraction) =>
    ((exponent & maxExponent) << fractionBits) | (fraction & maxFraction);
  const sign = 1n << (exponentBits + fractionBits);
  const magnitudes = [
    [0n, 0n],
    [0n, 1n],
    [0n, maxFraction],
    [1n, 0n],
    [1n, 1n],
    [bias - 1n, maxFraction - 1n],
    [bias - fractionBits - 1n, 0n],
    [bias - 1n, 0n],
    [bias - 1n, maxFraction],
    [bias, 0n],
    [bias, 1n],
    [bias, half],
    [bias + 1n, half >> 1n],
    [maxExponent - 1n, maxFraction],
    [maxExponent, 0n],
    [maxExponent, half],
  ].map(([exponent, fraction]) => encodeFloat(exponent, fraction));
  function generateValue(randomBits, selector) {
    const exponents = [
      BigInt(BOUNDARY_EXPONENTS[Number(selector >> 8n) % BOUNDARY_EXPONENTS.length]) - (selector & 1n),
      ((selector >> 8n) % 12n) - 5n,
    ];
    const exponent = [...exponents.map((power) => bias + power), bias, randomBits >> 52n][
      Number((selector >> 1n) & 3n)
    ];
    // Fractions that end in a run of zeros or ones produce rounding ties.
    const runMask = (1n << ((selector >> 20n) % (fractionBits + 1n))) - 1n;
    const fraction = [randomBits, randomBits, randomBits & ~runMask, randomBits | runMask][
      Number((selector >> 3n) & 3n)
    ];
    return encodeFloat(exponent, fraction) | ((selector >> 5n) & 1n ? sign : 0n);
  }
  return { edges: magnitudes.flatMap((magnitude) => [magnitude, magnitude | sign]), generateValue };
}

function createIntegerGenerator(width) {
  const powers = [5, 7, 8, 15, 16, 31, 32, 63]
    .filter((power) => power < width)
    .map((power) => 1n << BigInt(power));
  const edges = [
    0n,
    1n,
    2n,
    -1n,
    -2n,
    33n,
    64n,
    -128n,
    -129n,
    ...powers.flatMap((power) => [power - 1n, power]),
  ];
  function generateValue(randomBits, selector) {
    const shift = (selector >> 8n) % BigInt(width);
    const value = [
      randomBits,
      randomBits % 70n,
      BigInt.asUintN(width, randomBits) >> shift,
      randomBits << shift,
    ][Number(selector & 3n)];
    return (selector >> 2n) % 4n === 0n ? -value : value;
  }
  return { edges, generateValue };
}

function createGenerator(type) {
  if (type === 'pred') return { edges: [0n, 1n], generateValue: (randomBits) => randomBits };
  if (!type.endsWith('x2'))
    return FLOAT_FORMATS[type] ? createFloatGenerator(type) : createIntegerGenerator(getBitWidth(type));
  const { edges, generateValue } = createGenerator(type.slice(0, -2));
  const packHalves = (low, high) => (low & 0xffffn) | (high << 16n);
  return {
    edges: edges.map((edge, index) => packHalves(edge, edges[(index + 5) % edges.length])),
    generateValue: (randomBits, selector) =>
      packHalves(generateValue(randomBits, selector), generateValue(randomBits >> 16n, selector >> 29n)),
  };
}

const columnCache = new Map();

/**
 * Returns the operand at `position` for each of `caseCount` test cases. The even-numbered test cases enumerate all pairs
 * of edge values in the first two positions; the others are pseudorandom.
 */
export function getOperandColumn(type, position, caseCount) {
  const key = `${type} ${position} ${caseCount}`;
  if (columnCache.has(key)) return columnCache.get(key);
  const { edges, generateValue } = createGenerator(type);
  const column = BigUint64Array.from({ length: caseCount }, (_, index) => {
    const [randomBits, selector] = [0, 1].map(
      (offset) => RANDOM_WORDS[(8 * index + 2 * position + offset) % RANDOM_WORDS.length],
    );
    const pairIndex = index >> 1;
    const isEdge = index % 2 === 0 ? pairIndex < edges.length ** 2 : selector >> 61n === 0n;
    const edge =
      index % 2 === 0 && position < 2
        ? pairIndex + position * Math.floor(pairIndex / edges.length)
        : Number(randomBits >> 40n);
    return BigInt.asUintN(
      getBitWidth(type),
      isEdge ? edges[edge % edges.length] : generateValue(randomBits, selector),
    );
  });
  columnCache.set(key, column);
  return column;
}
