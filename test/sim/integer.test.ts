// Integer instructions against BigInt arithmetic.
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { evaluateInstruction, wrapToType, type RegisterType } from './evaluate.js';
import { createArray } from './harness.js';

const EDGES = [0, 1, 5, 7, 8, 15, 16, 31, 32, 63, 64].flatMap((power) =>
  [-1n, 0n, 1n].flatMap((step) => [(1n << BigInt(power)) + step, step - (1n << BigInt(power))]),
);
const operand = fc.oneof(fc.constantFrom(...EDGES), fc.bigInt(0n, 70n), fc.bigInt(0n, 2n ** 64n));
const SAMPLES = await fc.sample(fc.array(operand, { minLength: 4, maxLength: 4 }), { seed: 1, numRuns: 600 });

type Oracle = (...operands: bigint[]) => bigint | boolean | number;

/** `types` starts with the result's. `oracle` receives each operand wrapped to its type. */
function testInstruction(opcode: string, types: readonly string[], oracle: Oracle): void {
  test(opcode, async () => {
    const registers = types.map((type): RegisterType =>
      type === 'pred' ? type : type.endsWith('64') ? 'b64' : 'b32',
    );
    const cases = SAMPLES.map((sample) =>
      types.slice(1).map((type, position) => (type === 'pred' ? sample[position] & 1n : sample[position])),
    );
    const expected = cases.map((operands) => {
      const exact = BigInt(
        oracle(...operands.map((value, position) => wrapToType(types[position + 1], value))),
      );
      return wrapToType(registers[0], wrapToType(types[0], exact));
    });
    expect(await evaluateInstruction(opcode, registers, cases)).toEqual(expected);
  });
}

const clampToRange = (value: bigint, minimum: bigint, maximum: bigint): bigint =>
  value < minimum ? minimum : value > maximum ? maximum : value;
const getBitLength = (value: bigint): number => (value === 0n ? 0 : value.toString(2).length);
const assembleBits = (width: number, bit: (index: bigint) => bigint): bigint =>
  createArray(width, BigInt).reduce((value, index) => value | ((bit(index) & 1n) << index), 0n);

describe.each(['s32', 'u32', 's64', 'u64'])('%s', (type) => {
  const width = Number(type.slice(1));
  const shift = BigInt(width);
  const binary = [type, type, type];
  testInstruction(`add.${type}`, binary, (a, b) => a + b);
  testInstruction(`sub.${type}`, binary, (a, b) => a - b);
  testInstruction(`mul.lo.${type}`, binary, (a, b) => a * b);
  testInstruction(`mul.hi.${type}`, binary, (a, b) => (a * b) >> shift);
  testInstruction(`mad.lo.${type}`, [...binary, type], (a, b, c) => a * b + c);
  testInstruction(`mad.hi.${type}`, [...binary, type], (a, b, c) => ((a * b) >> shift) + c);
  testInstruction(`div.${type}`, binary, (a, b) => (b === 0n ? -1n : a / b));
  testInstruction(`rem.${type}`, binary, (a, b) => (b === 0n ? -1n : a % b));
  testInstruction(`min.${type}`, binary, (a, b) => (a < b ? a : b));
  testInstruction(`max.${type}`, binary, (a, b) => (a > b ? a : b));
  testInstruction(`shr.${type}`, [type, type, 'u32'], (a, count) => a >> count);
  testInstruction(`selp.${type}`, [...binary, 'pred'], (a, b, c) => (c ? a : b));
  testInstruction(`bfind.${type}`, ['u32', type], (a) => getBitLength(a < 0n ? ~a : a) - 1);
  testInstruction(`bfind.shiftamt.${type}`, ['u32', type], (a) =>
    a === 0n || a === -1n ? -1 : width - getBitLength(a < 0n ? ~a : a),
  );
  const positionType = width === 32 ? 'u8' : 'u32';
  testInstruction(`bfe.${type}`, [type, type, positionType, positionType], (a, start, length) =>
    wrapToType(`${type[0]}${clampToRange(length, 0n, shift)}`, a >> start),
  );

  const test = ['pred', type, type];
  testInstruction(`setp.eq.${type}`, test, (a, b) => a === b);
  testInstruction(`setp.ne.${type}`, test, (a, b) => a !== b);
  testInstruction(`setp.lt.${type}`, test, (a, b) => a < b);
  testInstruction(`setp.le.${type}`, test, (a, b) => a <= b);
  testInstruction(`setp.gt.${type}`, test, (a, b) => a > b);
  testInstruction(`setp.ge.xor.${type}`, [...test, 'pred'], (a, b, c) => a >= b !== (c === 1n));

  if (width === 32) {
    const wide = type.replace('32', '64');
    testInstruction(`mul.wide.${type}`, [wide, type, type], (a, b) => a * b);
    testInstruction(`mad.wide.${type}`, [wide, type, type, wide], (a, b, c) => a * b + c);
  }
  if (type.startsWith('s')) {
    testInstruction(`neg.${type}`, [type, type], (a) => -a);
    testInstruction(`abs.${type}`, [type, type], (a) => (a < 0n ? -a : a));
  }
});

describe.each([32, 64])('b%i', (width) => {
  const type = `b${width}`;
  testInstruction(`and.${type}`, [type, type, type], (a, b) => a & b);
  testInstruction(`or.${type}`, [type, type, type], (a, b) => a | b);
  testInstruction(`xor.${type}`, [type, type, type], (a, b) => a ^ b);
  testInstruction(`not.${type}`, [type, type], (a) => ~a);
  testInstruction(`shl.${type}`, [type, type, 'u32'], (a, count) => a << clampToRange(count, 0n, 64n));
  testInstruction(`popc.${type}`, ['u32', type], (a) => a.toString(2).replaceAll('0', '').length);
  testInstruction(`clz.${type}`, ['u32', type], (a) => width - getBitLength(a));
  testInstruction(`brev.${type}`, [type, type], (a) =>
    assembleBits(width, (index) => a >> (BigInt(width - 1) - index)),
  );
  const positionType = width === 32 ? 'u8' : 'u32';
  testInstruction(
    `bfi.${type}`,
    [type, type, type, positionType, positionType],
    (field, base, start, length) =>
      assembleBits(width, (index) =>
        index >= start && index < start + length ? field >> (index - start) : base >> index,
      ),
  );
});

describe('funnel shifts and byte permutes', () => {
  const types = ['b32', 'b32', 'b32', 'b32'];
  const joinWords = (low: bigint, high: bigint): bigint => (high << 32n) | low;
  testInstruction('shf.l.wrap.b32', types, (a, b, count) => (joinWords(a, b) << (count & 31n)) >> 32n);
  testInstruction(
    'shf.l.clamp.b32',
    types,
    (a, b, count) => (joinWords(a, b) << clampToRange(count, 0n, 32n)) >> 32n,
  );
  testInstruction('shf.r.wrap.b32', types, (a, b, count) => joinWords(a, b) >> (count & 31n));
  testInstruction('shf.r.clamp.b32', types, (a, b, count) => joinWords(a, b) >> clampToRange(count, 0n, 32n));
  testInstruction('prmt.b32', types, (a, b, selectors) =>
    assembleBits(32, (index) => {
      const selector = selectors >> (4n * (index / 8n));
      return joinWords(a, b) >> (8n * (selector & 7n) + (selector & 8n ? 7n : index % 8n));
    }),
  );
});

describe('conversions', () => {
  const types = ['s8', 'u8', 's16', 'u16', 's32', 'u32', 's64', 'u64'];
  for (const to of types) {
    const minimum = to.startsWith('s') ? -(1n << BigInt(Number(to.slice(1)) - 1)) : 0n;
    for (const from of types) testInstruction(`cvt.${to}.${from}`, [to, from], (a) => a);
    for (const from of ['s64', 'u64'].filter((type) => type !== to))
      testInstruction(`cvt.sat.${to}.${from}`, [to, from], (a) =>
        clampToRange(a, minimum, wrapToType(to, minimum - 1n)),
      );
  }
});
