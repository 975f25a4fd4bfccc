// Every form of every instruction that the simulator computes, as a PTX fragment.
import { listAtomicDefinitions, listInstructionDefinitions } from '../../src/sim/internal.js';
import { MATRIX_FORMS } from './matrix-forms.js';

/**
 * `text` computes `$r` from the operands `$a` to `$d`. It may use %slot and %sharedSlot, which point to 16 bytes of global
 * and of shared memory that no other thread accesses. `result` and `operands` are operand types, as in the simulator's
 * instruction definitions. `name` is the form's key in gpu-results.json.
 */
function createForm(
  name,
  result,
  operands,
  text = `${name} ${['$r', '$a', '$b', '$c', '$d'].slice(0, 1 + operands.length).join(', ')};`,
) {
  return { name, result, operands, text };
}

const getTypeWidth = (type) => Number(/\d+/.exec(type)[0]) * (type.endsWith('x2') ? 2 : 1);
const getIntegerType = (bits) => ({ 16: 'u16', 32: 'word', 64: 'pair' })[bits];

function createOperationForms([opcode, { result, operands }]) {
  if (opcode === 'lop3.b32') {
    const inputs = operands.slice(1);
    return [0x1b, 0x96, 0xe8].map((table) =>
      createForm(`lop3 ${table}`, result, inputs, `${opcode} $r, $a, $b, $c, ${table};`),
    );
  }
  // The result is undefined for a base position above 31.
  if (opcode === 'fns.b32')
    return [createForm(opcode, result, operands, `and.b32 $b, $b, 31; ${opcode} $r, $a, $b, $c;`)];
  // A conversion to or from bf16 requires an integer register of exactly the integer type's width.
  if (/^cvt.*\.([su](8|16)\.bf16|bf16\.[su](8|16))$/.test(opcode)) {
    const [to, from] = [result, ...operands].map((type) => (type === 'word' ? 'u16' : type));
    if (!opcode.includes('8')) return [createForm(opcode, to, [from])];
    const text =
      to === 'u16'
        ? `${opcode} %byte, $a; cvt.u16.u8 $r, %byte;`
        : `cvt.u8.u16 %byte, $a; ${opcode} $r, %byte;`;
    return [createForm(opcode, to, [from], `.reg .b8 %byte; ${text}`)];
  }
  const forms = [createForm(opcode, result, operands)];
  if (/^mul(24)?\.(lo|hi|wide)\./.test(opcode))
    forms.push(createForm(opcode.replace('mul', 'mad'), result, [...operands, result]));
  if (/^setp\.lt\.(?!.*f16)/.test(opcode)) {
    for (const logic of ['and', 'or', 'xor']) {
      const name = opcode.replace('.lt', `.lt.${logic}`);
      const text = `${name} %p|%q, $a, $b, !$c; selp.b32 $r, 1, 0, %p; @%q add.s32 $r, $r, 2;`;
      forms.push(createForm(name, 'word', [...operands, 'pred'], text));
    }
  }
  if (/^cvt(\.sat)?\.[su](8|16|32)\.[su](8|16|32)$/.test(opcode))
    forms.push(createForm(`${opcode} in wide registers`, 'pair', ['pair'], `${opcode} $r, $a;`));
  return forms;
}

/** The incoming carry flag is set by adding or subtracting `$a` and `$d`, and the outgoing one is read by `addc`. */
function createCarryForms(type) {
  const operandType = getIntegerType(getTypeWidth(type));
  const names = ['add', 'sub', 'mad.lo', 'mad.hi'].flatMap((name) => {
    const withCarryIn = name.replace(/^\w+/, '$&c');
    return [`${name}.cc`, withCarryIn, `${withCarryIn}.cc`];
  });
  return names.flatMap((name) =>
    ['add', 'sub'].flatMap((first) => {
      const text = `${first}.cc.${type} $r, $a, $d; ${name}.${type} $r, $a, $b${name.startsWith('mad') ? ', $c' : ''};`;
      const operands = Array(4).fill(operandType);
      return [
        createForm(`${name}.${type} after ${first}`, operandType, operands, text),
        createForm(
          `${name}.${type} after ${first}: the flag`,
          operandType,
          operands,
          `${text} addc.${type} $r, 0, 0;`,
        ),
      ];
    }),
  );
}

const ADDRESSES = [
  ['.global', '%slot'],
  ['.shared', '%sharedSlot'],
  ['', '%slot'],
  ['', '%genericSharedSlot'],
];

function createAtomicForms([update, { result, operands }]) {
  const bits = getTypeWidth(update);
  const sources = ['$b', '$c'].slice(0, operands.length - 1).join(', ');
  // These updates exist only in vector form.
  if (/^(min|max)\.noftz/.test(update)) return [];
  return ADDRESSES.flatMap(([space, address]) => {
    const [store, load] = [`st${space}.b${bits} [${address}], $a;`, `ld${space}.b${bits} $r, [${address}];`];
    const [atom, red] = [`atom${space}.${update} $r,`, `red${space}.${update}`].map(
      (start) => `${store} ${start} [${address}], ${sources};`,
    );
    const name = `${space}.${update} at ${address}`;
    return [
      createForm(`atom${name}: the result`, result, operands, atom),
      createForm(`atom${name}`, result, operands, `${atom} ${load}`),
      ...(/^(exch|cas)/.test(update) ? [] : [createForm(`red${name}`, result, operands, `${red} ${load}`)]),
    ];
  });
}

function createVectorAtomicForms([update, { result, operands }]) {
  if (!/noftz|add\.f32/.test(update)) return [];
  const [type, bits] = [update.split('.').at(-1), getTypeWidth(update)];
  return [2, 4, 8]
    .filter((count) => count * bits <= 128)
    .map((count) => {
      const [opcode, lastOffset] = [
        `atom.global.${update.replace(type, `v${count}.${type}`)}`,
        ((count - 1) * bits) / 8,
      ];
      const formatVector = (otherElement, lastElement) =>
        `{${`${otherElement}, `.repeat(count - 1)}${lastElement}}`;
      const text = `st.global.b${bits} [%slot+${lastOffset}], $a; ${opcode} ${formatVector('_', '$r')}, [%slot], ${formatVector('$a', '$b')};
      ld.global.b${bits} $r, [%slot+${lastOffset}];`;
      return createForm(opcode, result, operands, text);
    });
}

function createAccessForms(type) {
  const lastOffset = 8 - getTypeWidth(type) / 8;
  return [...ADDRESSES, ['.local', 'localSlot']].flatMap(([space, address]) => {
    const fillSlot = `st${space}.b64 [${address}], $a;`;
    const storeAndLoad = `${fillSlot} st${space}.${type} [${address}+${lastOffset}], $b; ld${space}.b64 $r, [${address}];`;
    return [
      createForm(
        `ld${space}.${type} at ${address}`,
        'pair',
        ['pair'],
        `${fillSlot} ld${space}.${type} $r, [${address}+${lastOffset}];`,
      ),
      createForm(`st${space}.${type} at ${address}`, 'pair', ['pair', 'pair'], storeAndLoad),
    ];
  });
}

const moveForms = [
  createForm('mov.b32 of two halves', 'word', ['u16', 'u16'], 'mov.b32 $r, {$a, $b};'),
  createForm('mov.b64 of two words', 'pair', ['word', 'word'], 'mov.b64 $r, {$a, $b};'),
  createForm('mov.b64 of four halves', 'pair', ['u16', 'u16', 'u16', 'u16'], 'mov.b64 $r, {$a, $b, $c, $d};'),
  createForm('mov.b32 to two halves', 'u16', ['word'], 'mov.b32 {_, $r}, $a;'),
  createForm('mov.b64 to two words', 'word', ['pair'], 'mov.b64 {_, $r}, $a;'),
  createForm('mov.b64 to four halves', 'u16', ['pair'], 'mov.b64 {_, _, $r, _}, $a;'),
  ...'laneid lanemask_eq lanemask_lt lanemask_le lanemask_ge lanemask_gt tid.x ntid.x ctaid.x nctaid.y'
    .split(' ')
    .map((name) => createForm(`mov of %${name}`, 'word', [], `mov.u32 $r, %${name};`)),
];

const collectiveForms = [
  ...['up', 'down', 'bfly', 'idx'].flatMap((mode) => {
    const [opcode, operands] = [`shfl.sync.${mode}.b32`, ['word', 'word', 'word']];
    return [
      createForm(opcode, 'word', operands, `${opcode} $r, $a, $b, $c, -1;`),
      createForm(`${opcode}: in range`, 'pred', operands, `${opcode} $a|$r, $a, $b, $c, -1;`),
    ];
  }),
  // The member mask selects groups of four lanes, so that all operands of a group are sometimes equal.
  ...[
    ['vote.sync.ballot.b32', 'word', 'pred'],
    ...['any', 'all', 'uni'].map((mode) => [`vote.sync.${mode}.pred`, 'pred', 'pred']),
    ...['add.s32', 'add.u32', 'min.s32', 'min.u32', 'max.s32', 'max.u32', 'and.b32', 'or.b32', 'xor.b32'].map(
      (mode) => [`redux.sync.${mode}`, 'word', 'word'],
    ),
    ...['any', 'all'].flatMap((mode) => [
      [`match.${mode}.sync.b32`, 'word', 'word'],
      [`match.${mode}.sync.b64`, 'word', 'pair'],
    ]),
  ].map(([opcode, result, operand]) => createForm(opcode, result, [operand], `${opcode} $r, $a, %quad;`)),
  createForm('match.all: the predicate', 'pred', ['word'], 'match.all.sync.b32 $a|$r, $a, %quad;'),
  createForm('elect.sync', 'word', [], 'elect.sync $r|%p, -1; @%p add.s32 $r, $r, 32;'),
  createForm('bar.red.popc.u32', 'word', ['pred'], 'bar.red.popc.u32 $r, 0, $a;'),
  ...['and', 'or'].map((mode) =>
    createForm(`bar.red.${mode}.pred`, 'pred', ['pred'], `bar.red.${mode}.pred $r, 0, $a;`),
  ),
];

const FILL_SLOT = 'st.global.v2.b64 [%slot], {$a, $b};';
const emitAsyncCopy = (size, limit) =>
  `${FILL_SLOT} st.shared.v2.b64 [%sharedSlot], {$b, $a}; membar.gl; cp.async.ca.shared.global [%sharedSlot], [%slot], ${size}${limit};
  cp.async.wait_all; ld.shared.b64 $r, [%sharedSlot+${size === 16 ? 8 : 0}];`;

const otherForms = [
  ...[
    ['ld.v2.b64', `${FILL_SLOT} ld.global.v2.b64 {_, $r}, [%slot];`],
    ['ld.v4.s16', `${FILL_SLOT} ld.global.v4.s16 {$a, $b, $r, $a}, [%slot+8];`],
    [
      'prefetch and fence',
      `${FILL_SLOT} prefetch.global.L2 [%slot]; fence.sc.gpu; ld.global.b64 $r, [%slot];`,
    ],
    [
      'accesses with cache policies',
      `.reg .b64 %policy; createpolicy.fractional.L2::evict_last.L2::evict_first.b64 %policy, 0.5;
      st.global.L2::cache_hint.b64 [%slot], $a, %policy; red.global.add.L2::cache_hint.u64 [%slot], $b, %policy;
      createpolicy.range.global.L2::evict_first.b64 %policy, [%slot], 8, 16; prefetchu.L1 [%slot];
      atom.global.xor.L2::cache_hint.b64 $r, [%slot], $a, %policy; ld.global.L2::cache_hint.b64 $r, [%slot], %policy;`,
    ],
    [
      'cp.async with a cache policy',
      `.reg .b64 %policy; createpolicy.fractional.L2::evict_first.b64 %policy;
      ${emitAsyncCopy(16, ', %policy').replace('shared.global', '$&.L2::cache_hint')}`,
    ],
    ['griddepcontrol', 'griddepcontrol.wait; add.s64 $r, $a, $b; griddepcontrol.launch_dependents;'],
    ...[4, 8, 16].map((size) => [`cp.async of ${size}`, emitAsyncCopy(size, '')]),
    [
      'cp.async with a source size',
      `cvt.u32.u64 %word, $a; and.b32 %word, %word, 15; ${emitAsyncCopy(16, ', %word')}`,
    ],
    ['cp.async with ignore-src', `setp.lt.s64 %p, $a, 0; ${emitAsyncCopy(8, ', %p')}`],
    [
      'brx.idx',
      `cvt.u32.u64 %word, $a; and.b32 %word, %word, 1; mov.b64 $r, $a;
      cases: .branchtargets even, odd; brx.idx %word, cases; even: mov.b64 $r, $b; odd:`,
    ],
  ].map(([name, text]) => createForm(name, 'pair', ['pair', 'pair'], text)),
  createForm('ldu', 'word', [], 'ldu.global.b32 $r, [constants+4];'),
  createForm('activemask', 'word', [], 'bar.warp.sync -1; activemask.b32 $r;'),
  ...['global', 'shared', 'local'].flatMap((space) =>
    ['%slot', '%genericSharedSlot', '$a'].map((address) =>
      createForm(
        `isspacep.${space} of ${address}`,
        'pred',
        ['pair'],
        `cvta.local.u64 $a, localSlot; isspacep.${space} $r, ${address};`,
      ),
    ),
  ),
  // The expected arrival count is 2, and the predicate `$a` selects one or two arrivals.
  ...['test_wait.shared.b64 $r, [%sharedSlot], $b', 'test_wait.parity.shared.b64 $r, [%sharedSlot], 0'].map(
    (test) =>
      createForm(
        `mbarrier.${test}`,
        'pred',
        ['pred', 'pair'],
        `mbarrier.init.shared.b64 [%sharedSlot], 2; mbarrier.arrive.shared.b64 $b, [%sharedSlot];
      @$a mbarrier.arrive.shared.b64 _, [%sharedSlot]; mbarrier.${test}; mbarrier.inval.shared.b64 [%sharedSlot];`,
      ),
  ),
];

export const FORMS = [
  ...[...listInstructionDefinitions()].flatMap(createOperationForms),
  ...['u32', 's32', 'u64', 's64'].flatMap(createCarryForms),
  ...[...listAtomicDefinitions()].flatMap((definition) => [
    ...createAtomicForms(definition),
    ...createVectorAtomicForms(definition),
  ]),
  ...[8, 16, 32].flatMap((bits) => ['s', 'u', 'b'].flatMap((letter) => createAccessForms(letter + bits))),
  ...moveForms,
  ...collectiveForms,
  ...otherForms,
  ...MATRIX_FORMS,
];

const BATCH_SIZE = 100;

export const FORM_BATCHES = Array.from({ length: Math.ceil(FORMS.length / BATCH_SIZE) }, (_, index) =>
  FORMS.slice(index * BATCH_SIZE, (index + 1) * BATCH_SIZE),
);
