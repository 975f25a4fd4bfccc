// Seeded arguments for each function: special values, random bit patterns and its numerically difficult regions.
import type { FloatType } from './oracle.js';

const LIMITS = {
  f32: { precision: 24, minExponent: -149, maxExponent: 128, round: Math.fround },
  f64: { precision: 53, minExponent: -1074, maxExponent: 1024, round: (x: number) => x },
};

/** Generates pseudorandom numbers of one float type. The same seed gives the same sequence. */
export class FloatGenerator {
  readonly type: FloatType;
  readonly limits: (typeof LIMITS)[FloatType];
  readonly #view = new DataView(new ArrayBuffer(8));
  #state: number;

  constructor(type: FloatType, seed = 1) {
    this.type = type;
    this.#state = seed;
    this.limits = LIMITS[type];
  }

  #drawWord(): number {
    let x = (this.#state = (this.#state + 0x9e3779b9) | 0);
    x = Math.imul(x ^ (x >>> 16), 0x7feb352d);
    x = Math.imul(x ^ (x >>> 15), 0x846ca68b);
    return (x ^ (x >>> 16)) >>> 0;
  }

  drawBitPattern(): number {
    for (const offset of [0, 4]) this.#view.setUint32(offset, this.#drawWord());
    return this.type === 'f32' ? this.#view.getFloat32(0) : this.#view.getFloat64(0);
  }

  drawUniformValue(low: number, high: number): number {
    const fraction = (this.#drawWord() + this.#drawWord() / 2 ** 32) / 2 ** 32;
    return this.limits.round(low + (high - low) * fraction);
  }

  drawInteger(low: number, high: number): number {
    return low + (this.#drawWord() % (high - low + 1));
  }

  /** Returns a number of either sign, with a binary exponent that is uniform in [`low`, `high`). */
  drawLogUniformValue(low: number, high: number): number {
    return this.limits.round(
      (this.drawInteger(0, 1) ? 1 : -1) * this.drawUniformValue(1, 2) * 2 ** this.drawInteger(low, high - 1),
    );
  }

  /** Returns a number whose distance from `x` is between one ulp and `abs(x) / 8`. */
  drawNearbyValue(x: number): number {
    return this.limits.round(x + x * this.drawLogUniformValue(-this.limits.precision, -3));
  }

  drawSubnormalValue(): number {
    return this.drawLogUniformValue(
      this.limits.minExponent,
      this.limits.minExponent + this.limits.precision + 2,
    );
  }

  /** Returns the natural logarithm of any positive float, or a value slightly outside that range. */
  drawLogarithm(): number {
    return this.drawUniformValue(
      this.limits.minExponent * Math.LN2 - 2,
      this.limits.maxExponent * Math.LN2 + 2,
    );
  }
}

type Region = (generator: FloatGenerator) => number | number[];

const ANGLES: Region[] = [
  (generator) => generator.drawUniformValue(-7, 7),
  (generator) => generator.drawLogUniformValue(0, 40),
  (generator) => (generator.drawInteger(1, 2 ** generator.drawInteger(1, 31)) * Math.PI) / 2,
  (generator) => generator.drawNearbyValue((generator.drawInteger(1, 64) * Math.PI) / 4),
];
const UNIT_INTERVAL: Region[] = [
  (generator) => generator.drawUniformValue(-1, 1),
  (generator) => generator.drawNearbyValue(1),
  (generator) => generator.drawNearbyValue(-1),
  (generator) => generator.drawNearbyValue(0.5),
];
const EXPONENTS: Region[] = [
  (generator) => generator.drawUniformValue(-2, 2),
  (generator) => generator.drawUniformValue(-45, 45),
  (generator) => generator.drawLogarithm(),
  (generator) =>
    generator.drawNearbyValue((generator.limits.maxExponent + generator.drawInteger(0, 1)) * Math.LN2),
  (generator) => generator.drawNearbyValue((generator.drawInteger(-8, 8) + 0.5) * Math.LN2),
];
const POSITIVES: Region[] = [
  (generator) => Math.abs(generator.drawBitPattern()),
  (generator) => generator.drawUniformValue(0, 4),
  (generator) => generator.drawNearbyValue(1),
  (generator) => generator.drawNearbyValue(Math.SQRT2),
];
const POINTS: Region[] = [
  (generator) => [generator.drawUniformValue(-2, 2), generator.drawUniformValue(-2, 2)],
  (generator) => [generator.drawSubnormalValue(), generator.drawSubnormalValue()],
  (generator) => [
    generator.drawLogUniformValue(generator.limits.maxExponent - 3, generator.limits.maxExponent),
    generator.drawLogUniformValue(generator.limits.maxExponent - 3, generator.limits.maxExponent),
  ],
];

/** Returns `[base, exponent]`, such that the power can be anywhere in the float type's range. */
function generatePowerArguments(base: number, generator: FloatGenerator): number[] {
  return [base, generator.drawLogarithm() / Math.log(base)];
}

const DIFFICULT_REGIONS: Record<string, Region[]> = {
  sin: ANGLES,
  cos: ANGLES,
  tan: ANGLES,
  asin: UNIT_INTERVAL,
  acos: UNIT_INTERVAL,
  atan: [(generator) => generator.drawUniformValue(-4, 4), (generator) => generator.drawNearbyValue(1)],
  atan2: POINTS,
  sinh: EXPONENTS,
  cosh: EXPONENTS,
  tanh: [...EXPONENTS, (generator) => generator.drawNearbyValue(0.625)],
  asinh: [(generator) => generator.drawUniformValue(-4, 4)],
  acosh: POSITIVES,
  atanh: UNIT_INTERVAL,
  exp: EXPONENTS,
  expm1: EXPONENTS,
  log: POSITIVES,
  log1p: [...UNIT_INTERVAL, (generator) => generator.drawUniformValue(0, 4)],
  log2: POSITIVES,
  log10: POSITIVES,
  pow: [
    (generator) => generatePowerArguments(Math.abs(generator.drawBitPattern()), generator),
    (generator) => generatePowerArguments(generator.drawUniformValue(0.5, 2), generator),
    (generator) => generatePowerArguments(generator.drawNearbyValue(1), generator),
    (generator) => generatePowerArguments(generator.drawNearbyValue(Math.SQRT2), generator),
    (generator) => [generator.drawUniformValue(-10, 10), generator.drawInteger(-40, 40)],
  ],
  sqrt: POSITIVES,
  cbrt: [(generator) => generator.drawUniformValue(-8, 8)],
  hypot: POINTS,
};

export const FUNCTION_NAMES = Object.keys(DIFFICULT_REGIONS);
export const FLOAT_TYPES: FloatType[] = ['f32', 'f64'];

export function listSpecialValues(type: FloatType): number[] {
  const { precision, minExponent, maxExponent, round } = LIMITS[type];
  const ulp = 2 ** (1 - precision);
  const largest = (2 - ulp) * 2 ** (maxExponent - 1);
  const edges = [
    2 ** minExponent,
    2 ** (minExponent + precision - 1),
    largest,
    1 - ulp / 2,
    1 + ulp,
    1 / ulp + 1,
    2 / ulp,
  ];
  return [NaN, ...[0, Infinity, 0.5, 1, 1.5, 2, 3, ...edges].flatMap((x) => [round(x), round(-x)])];
}

export function listSpecialPairs(type: FloatType): number[][] {
  return listSpecialValues(type).flatMap((a) => listSpecialValues(type).map((b) => [a, b]));
}

const isBinary = (name: string): boolean => ['atan2', 'pow', 'hypot'].includes(name);

export function listSpecialArguments(type: FloatType, name: string): number[][] {
  return isBinary(name) ? listSpecialPairs(type) : listSpecialValues(type).map((x) => [x]);
}

export function generateArgumentLists(generator: FloatGenerator, name: string, count: number): number[][] {
  const generalRegions: Region[] = [
    (generator) => generator.drawBitPattern(),
    (generator) => generator.drawLogUniformValue(-30, 30),
    (generator) => generator.drawLogUniformValue(-70, 70),
  ];
  const regions = [
    ...DIFFICULT_REGIONS[name],
    ...(isBinary(name)
      ? generalRegions.map(
          (generateValue): Region =>
            (generator) =>
              [generateValue(generator), generateValue(generator)].flat(),
        )
      : [...generalRegions, (generator: FloatGenerator) => generator.drawSubnormalValue()]),
  ];
  return sampleRegions(regions, generator, count);
}

export function generateRemainderArguments(generator: FloatGenerator, count: number): number[][] {
  const regions: Region[] = [
    ...POINTS,
    (generator) => [generator.drawBitPattern(), generator.drawBitPattern()],
    (generator) => [generator.drawBitPattern(), generator.drawSubnormalValue()],
    (generator) => [
      generator.drawLogUniformValue(0, generator.limits.precision + 4),
      generator.drawLogUniformValue(-2, 2),
    ],
    (generator) =>
      [generator.drawUniformValue(0, 1)].flatMap((divisor) => [
        divisor * generator.drawInteger(1, 2 ** generator.drawInteger(1, 30)),
        divisor,
      ]),
  ];
  return [...listSpecialPairs(generator.type), ...sampleRegions(regions, generator, count)];
}

function sampleRegions(regions: Region[], generator: FloatGenerator, count: number): number[][] {
  return Array.from({ length: count }, (_, i) =>
    [regions[i % regions.length](generator)].flat().map(generator.limits.round),
  );
}
