// The forms of the matrix instructions. Each lane derives many pseudorandom registers from `$a`. The high word of its
// result is a hash of all that it computed, and the low word is the first such word, which shows how a result differs.

/** The size of `tile`, the shared memory that the forms use for one warp's matrices. */
export const TILE_BYTES = 2048;

/** By element type: the bits of a random word to keep and to set, so that the values are finite and comparable. */
const FINITE_MASKS = {
  f16: [0xbfff_bfff, 0],
  bf16: [0x87ff_87ff, 0x3800_3800],
  tf32: [0x87ff_ffff, 0x3800_0000],
  f32: [0x87ff_ffff, 0x3800_0000],
  f64: [0x80ff_ffff, 0x3f00_0000],
  e4m3: [0xbfbf_bfbf, 0],
  e5m2: [0xbfbf_bfbf, 0],
};
/** By the suffix of a form's name: returns the masks for an element type. */
const DISTRIBUTIONS = {
  '': (type) => FINITE_MASKS[type],
  ' of any bits': () => undefined,
  ' of sparse bits': (type) => [{ f16: 0x8401_8003, bf16: 0xa0c0_a081, f32: 0x8080_0003 }[type], 0],
  ' near the integer limits': (type) => (type === 's32' ? [0xffff, 0x7fff_8000] : undefined),
};

const getElementBits = (type) => (/^e\d/.test(type) ? 8 : Number(/\d+/.exec(type)[0]));
const listRegisters = (name, count) => Array.from({ length: count }, (_, index) => `%${name}${index}`);
const formatVector = (registers) => `{${registers.join(', ')}}`;

function emitRandomWord(register, [keptBits, setBits] = [0xffff_ffff, 0]) {
  return `mad.lo.u32 %state, %state, 1664525, 1013904223; shr.u32 %word, %state, 15;
    lop3.b32 %word, %word, %state, ${keptBits}, 0x28; or.b32 ${register}, %word, ${setBits};`;
}

/** Declares `count` registers for elements of `type`. Returns them as a vector, with code that makes them random. */
function declareFragment(name, type, count, getMasks = () => undefined) {
  const registers = listRegisters(name, count);
  const emitRandom = (register) =>
    type === 'f64'
      ? `${emitRandomWord('%low')} ${emitRandomWord('%high', getMasks(type))} mov.b64 ${register}, {%low, %high};`
      : emitRandomWord(register, getMasks(type));
  const emitHash = (register) =>
    type === 'f64'
      ? `mov.b64 {%low, %high}, ${register}; ${emitHashStep('%low')} ${emitHashStep('%high')}`
      : emitHashStep(register);
  return {
    vector: formatVector(registers),
    declaration: `.reg .b${type === 'f64' ? 64 : 32} %${name}<${count}>;`,
    randomization: registers.map(emitRandom).join(' '),
    result: `${registers.map(emitHash).join(' ')} mov.${type === 'f64' ? `b64 {%low, _}` : 'b32 %low'}, ${registers[0]};`,
  };
}

const emitHashStep = (register) => `mad.lo.u32 %hash, %hash, 16777619, ${register};`;

/** `body` leaves the two words of the result in %low and %hash. */
function createMatrixForm(name, fragments, body) {
  const text = `.reg .b32 %state, %hash, %low, %high, %address; ${fragments.map(({ declaration }) => declaration).join(' ')}
    mad.lo.u32 %state, %rank, 0x9e3779b9, $a; mov.b32 %hash, 0; ${body} mov.b64 $r, {%low, %hash};`;
  return { name, result: 'pair', operands: ['word'], text };
}

/** Returns the register counts of D, A, B and C. */
function countRegisters(shape, types) {
  const [m, n, k] = shape.match(/\d+/g).map(Number);
  return [m * n, m * k, k * n, m * n].map(
    (count, index) => (count / 32) * Math.min(getElementBits(types[index]) / 32, 1),
  );
}

function createMultiplyForm(shape, suffix, distribution = '') {
  const opcode = `mma.sync.aligned.${shape}.row.col.${suffix}`;
  const types = suffix.replace('satfinite.', '').split('.');
  const fragments = countRegisters(shape, types).map((count, index) =>
    declareFragment(`${'dabc'[index]}_`, types[index], count, DISTRIBUTIONS[distribution]),
  );
  const [result, ...sources] = fragments;
  const body = `${sources.map(({ randomization }) => randomization).join(' ')}
    ${opcode} ${fragments.map(({ vector }) => vector).join(', ')}; ${result.result}`;
  return createMatrixForm(opcode + distribution, fragments, body);
}

/** Runs `body` once for each word of `tile` that the lane owns, with its address in %address. */
function emitTileLoop(label, body) {
  return `bar.warp.sync -1; mov.u32 %high, tile; mov.u32 %word, %laneid; mad.lo.u32 %address, %word, 4, %high;
    add.u32 %high, %high, ${TILE_BYTES}; ${label}: ${body} add.u32 %address, %address, 128;
    setp.lt.u32 %p, %address, %high; @%p bra ${label}; bar.warp.sync -1;`;
}

const emitTileFill = (label, type) =>
  emitTileLoop(label, `${emitRandomWord('%low', FINITE_MASKS[type])} st.shared.b32 [%address], %low;`);
const TILE_HASH = emitTileLoop('hashTile', `ld.shared.b32 %low, [%address]; ${emitHashStep('%low')}`);

/** `layouts` are those of D, A, B and C in memory. The loads of A and C have a stride, and that of B has none. */
function createWarpMultiplyForm(shape, suffix, layouts, operation = '') {
  const named = suffix.replace('.satfinite', '').split('.');
  const types = named.length === 2 ? named.toSpliced(1, 0, 'f16', 'f16') : named;
  const counts = countRegisters(shape, types);
  if (types[1] === 'f16') counts.fill(8, 1, 3);
  const fragments = counts.map((count, index) => declareFragment(`${'dabc'[index]}_`, types[index], count));
  const [m, n, k] = shape.match(/\d+/g).map(Number);
  const lengths = [{ row: n, col: m }, { row: k, col: m }, undefined, { row: n, col: m }];
  const formatStride = (index) =>
    lengths[index] ? `, ${lengths[index][layouts[index]] + 128 / getElementBits(types[index])}` : '';
  const formatAccess = (index) =>
    `${'dabc'[index]}.sync.aligned.${layouts[index]}.${shape}.shared.${types[index]}`;
  const loads = [1, 2, 3].map(
    (index) => `${emitTileFill(`fill${index}`, types[index])}
      wmma.load.${formatAccess(index)} ${fragments[index].vector}, [tile]${formatStride(index)};`,
  );
  const opcode = `wmma.mma${operation}.sync.aligned.${layouts[1]}.${layouts[2]}.${shape}.${suffix}`;
  // The order of the elements in a fragment is unspecified, but programs rely on that of a square accumulator.
  const body = `${loads.join(' ')} ${opcode} ${fragments.map(({ vector }) => vector).join(', ')}; bar.warp.sync -1;
    wmma.store.${formatAccess(0)} [tile], ${fragments[0].vector}${formatStride(0)}; ${TILE_HASH} ${m === n ? fragments[0].result : ''}`;
  return createMatrixForm(opcode, fragments, body);
}

/** Gives each lane a distinct row of `tile`, out of order. */
const ROW_ADDRESS =
  'mov.u32 %word, %laneid; xor.b32 %word, %word, 21; mov.u32 %address, tile; mad.lo.u32 %address, %word, 48, %address;';

function createTileMoveForms(count, transposition) {
  const fragment = declareFragment('d_', 'b32', count);
  const [load, store] = ['ld', 'st'].map(
    (name) => `${name}matrix.sync.aligned.m8n8.x${count}${transposition}.shared.b16`,
  );
  const preparation = `${emitTileFill('fill', 'b32')} ${ROW_ADDRESS}`;
  return [
    createMatrixForm(
      load,
      [fragment],
      `${preparation} ${load} ${fragment.vector}, [%address+16]; ${fragment.result}`,
    ),
    createMatrixForm(
      store,
      [fragment],
      `${preparation} ${fragment.randomization} ${store} [%address], ${fragment.vector}; ${TILE_HASH}`,
    ),
  ];
}

const HALF_TYPES = ['f16.f16.f16.f16', 'f32.f16.f16.f32', 'f32.bf16.bf16.f32'];
const [ROW_MAJOR, COLUMN_MAJOR, MIXED] = ['row row row row', 'col col col col', 'col row col row'].map(
  (text) => text.split(' '),
);
const MOVE = 'movmatrix.sync.aligned.m8n8.trans.b16';

export const MATRIX_FORMS = [
  ...HALF_TYPES.flatMap((types) => [
    createMultiplyForm('m16n8k8', types),
    ...['', ' of any bits', ' of sparse bits'].map((distribution) =>
      createMultiplyForm('m16n8k16', types, distribution),
    ),
  ]),
  createMultiplyForm('m16n8k4', 'f32.tf32.tf32.f32'),
  ...['', ' of any bits'].flatMap((distribution) => [
    createMultiplyForm('m16n8k8', 'f32.tf32.tf32.f32', distribution),
    createMultiplyForm('m16n8k32', 'f32.e4m3.e5m2.f32', distribution),
  ]),
  ...['m8n8k4', 'm16n8k4', 'm16n8k8', 'm16n8k16'].map((shape) =>
    createMultiplyForm(shape, 'f64.f64.f64.f64'),
  ),
  ...[
    ['m8n8k16', 's32.s8.u8.s32'],
    ['m16n8k16', 's32.u8.s8.s32'],
    ['m16n8k32', 's32.s8.s8.s32'],
    ['m16n8k32', 'satfinite.s32.s8.s8.s32', ' near the integer limits'],
    ['m8n8k32', 's32.s4.u4.s32'],
    ['m16n8k32', 's32.u4.u4.s32'],
    ['m16n8k64', 's32.s4.s4.s32'],
    ['m8n8k128', 's32.b1.b1.s32.xor.popc'],
    ['m16n8k128', 's32.b1.b1.s32.and.popc'],
    ['m16n8k256', 's32.b1.b1.s32.xor.popc'],
  ].map(([shape, suffix, distribution]) => createMultiplyForm(shape, suffix, distribution)),
  createWarpMultiplyForm('m16n16k16', 'f32.f32', MIXED),
  createWarpMultiplyForm('m16n16k16', 'f16.f16', COLUMN_MAJOR),
  createWarpMultiplyForm('m32n8k16', 'f16.f32', ROW_MAJOR),
  createWarpMultiplyForm('m8n32k16', 'f32.f16', COLUMN_MAJOR),
  createWarpMultiplyForm('m32n8k16', 'f32.bf16.bf16.f32', COLUMN_MAJOR),
  createWarpMultiplyForm('m16n16k16', 's32.s8.s8.s32', ROW_MAJOR),
  createWarpMultiplyForm('m8n32k16', 's32.u8.u8.s32.satfinite', COLUMN_MAJOR),
  createWarpMultiplyForm('m16n16k8', 'f32.tf32.tf32.f32', MIXED),
  createWarpMultiplyForm('m8n8k4', 'f64.f64.f64.f64', ROW_MAJOR),
  createWarpMultiplyForm('m8n8k32', 's32.s4.s4.s32', MIXED),
  createWarpMultiplyForm('m8n8k128', 's32.b1.b1.s32', MIXED, '.xor.popc'),
  ...[1, 2, 4].flatMap((count) =>
    ['', '.trans'].flatMap((transposition) => createTileMoveForms(count, transposition)),
  ),
  { name: MOVE, result: 'word', operands: ['word'], text: `${MOVE} $r, $a;` },
];
