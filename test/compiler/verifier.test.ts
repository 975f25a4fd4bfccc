// The verifier rejects each kind of malformed IR, and the environment variables that debug the compiler work.
'use gpu';
import { afterEach, expect, test, vi } from 'vitest';
import { atomic, kernel, type i32 } from 'warpstep';
import { flattenInstructions, verifyKernel } from '../../dist/internal.js';
import { LAUNCH_CONFIG, observeStages, printStages } from './stages.js';

const ARGS = [new Int32Array(1), 0];

const createKernel = () =>
  kernel((a: Int32Array, n: i32) => {
    let sum = 0;
    for (let i = 0; i < n; i++) {
      if (a[i] > 0) a[i] = sum ^ 1;
      sum = (sum + atomic.load(a, 0)) | 0;
    }
    a[0] = sum;
  }).with(LAUNCH_CONFIG);

/** Returns the kernel's final IR, and a function that finds its first instruction of a kind or an operation. */
function compileIr() {
  let ir;
  observeStages((event) => (ir = event.kernel), createKernel(), ARGS);
  const findFirstInstruction = (name) =>
    flattenInstructions(ir.body).find(({ kind, op }) => kind === name || op === name);
  return { ir, findFirstInstruction };
}

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

test('accepts well-formed IR', () => expect(() => verifyKernel(compileIr().ir, 'a pass')).not.toThrow());

test.each([
  [
    'a use before its definition',
    'no definition that dominates',
    (findFirstInstruction) =>
      (findFirstInstruction('loop').args[0] = findFirstInstruction('atomic').results[0]),
  ],
  [
    'a use outside the branch that defines it',
    'no definition that dominates',
    (findFirstInstruction) =>
      (findFirstInstruction('atomic').args[0] = findFirstInstruction('store').args[1]),
  ],
  [
    'a second definition',
    'already defined',
    (findFirstInstruction) => findFirstInstruction('loop').body.unshift(findFirstInstruction('loop').body[0]),
  ],
  [
    'operands of different types',
    'wrong types',
    (findFirstInstruction) => (findFirstInstruction('xor').args[1] = { type: 'f32', constant: 1 }),
  ],
  [
    'a load that releases',
    'wrong types',
    (findFirstInstruction) => (findFirstInstruction('atomic').order = 'release'),
  ],
  [
    'a jump with too few arguments',
    'wrong types',
    (findFirstInstruction) => findFirstInstruction('loop').body.at(-1).args.pop(),
  ],
  [
    'a jump to an unknown label',
    'not in scope',
    (findFirstInstruction) =>
      (findFirstInstruction('jump').label = { ...findFirstInstruction('jump').label }),
  ],
  [
    'a body without a terminator',
    'runs off the end',
    (findFirstInstruction) => findFirstInstruction('loop').body.pop(),
  ],
  [
    'code after a jump',
    'unreachable',
    (findFirstInstruction) =>
      findFirstInstruction('loop').body.push(findFirstInstruction('loop').body.at(-1)),
  ],
  [
    'a stale definition link',
    'is another operation',
    (findFirstInstruction) => (findFirstInstruction('xor').result.definition = findFirstInstruction('add')),
  ],
])('rejects %s', (_, problem, corruptIr) => {
  const { ir, findFirstInstruction } = compileIr();
  corruptIr(findFirstInstruction);
  expect(() => verifyKernel(ir, 'a pass')).toThrow(
    new RegExp(`^Internal compiler error: after a pass, .*${problem}`),
  );
});

test('WARPSTEP_VERIFY_IR names the stage after which the IR is malformed', () => {
  vi.stubEnv('WARPSTEP_VERIFY_IR', '1');
  const corruptIr = ({ stage, kernel: ir }) => {
    if (stage === 'converge-polls')
      flattenInstructions(ir.body).find(({ kind }) => kind === 'atomic').order = 'release';
  };
  expect(() => observeStages(corruptIr, createKernel(), ARGS)).toThrow('after flatten-control-flow, `');
});

test.each([
  ['1', (names) => names],
  ['expand,lower', () => ['lower', 'expand']],
  ['', () => []],
])('WARPSTEP_DUMP_IR=%s prints the selected stages', (setting, selectStages) => {
  vi.stubEnv('WARPSTEP_DUMP_IR', setting);
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  const stages = printStages(createKernel(), ARGS);
  const expected = selectStages([...stages.keys()]).map((name) => [
    `; IR after ${name}\n${stages.get(name)}\n\n`,
  ]);
  expect(write.mock.calls).toEqual(expected);
});

test('a loop whose body is a check that always fails stays valid through every pass', async () => {
  const divideInLoop = kernel((dividend: i32) => {
    let total = 0;
    for (;;) {
      total += dividend % 0;
      if (total > 9) return total;
    }
  });
  await expect(divideInLoop.with({ blocks: 1, threadsPerBlock: 1 }).run(1)).rejects.toMatchObject({
    kind: 'overflow',
  });
});
