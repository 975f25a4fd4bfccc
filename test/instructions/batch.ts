// Runs a batch of instruction forms in one kernel, with one thread for each test case.
import { loadPtx } from 'warpstep';
import { TILE_BYTES } from './matrix-forms.js';
import { getOperandColumn, getBitWidth } from './operands.js';

const THREADS_PER_BLOCK = 32;
const OPERAND_NAMES = ['a', 'b', 'c', 'd'];
/** Each form has a result column and four operand columns, of one 64-bit value per test case. */
const COLUMNS_PER_FORM = 5;

function emitForm({ result, operands, text }, index, caseCount) {
  const formatAddress = (column) => `[%row+${8 * caseCount * (COLUMNS_PER_FORM * index + column)}]`;
  const declareRegister = (type, name) =>
    `.reg .${type === 'pred' ? 'pred' : `b${getBitWidth(type)}`} %${name};`;
  const loads = operands.map((type, position) =>
    type === 'pred'
      ? `ld.global.b32 %word, ${formatAddress(position + 1)}; setp.ne.b32 %${OPERAND_NAMES[position]}, %word, 0;`
      : `ld.global.b${getBitWidth(type)} %${OPERAND_NAMES[position]}, ${formatAddress(position + 1)};`,
  );
  const store =
    result === 'pred'
      ? `selp.b32 %word, 1, 0, %r; st.global.b32 ${formatAddress(0)}, %word;`
      : `st.global.b${getBitWidth(result)} ${formatAddress(0)}, %r;`;
  const declarations = [
    declareRegister(result, 'r'),
    ...operands.map((type, position) => declareRegister(type, OPERAND_NAMES[position])),
  ];
  return ['{', ...declarations, ...loads, text.replaceAll('$', '%'), store, '}'].join(' ');
}

function emitBatchPtx(forms, caseCount) {
  return `.version 8.4
.target sm_90
.address_size 64
.global .u32 constants[2] = {5, -6};
.visible .entry forms(.param .u64 table, .param .u64 slots)
{
  .shared .align 16 .b8 sharedSlots[${16 * THREADS_PER_BLOCK}];
  .shared .align 128 .b8 tile[${TILE_BYTES}];
  .local .align 16 .b8 localSlot[16];
  .reg .pred %p, %q;
  .reg .b32 %word, %rank, %quad, %sharedSlot;
  .reg .b64 %row, %slot, %genericSharedSlot;
  mov.u32 %word, %tid.x; mov.u32 %rank, %ctaid.x; mad.lo.u32 %rank, %rank, ${THREADS_PER_BLOCK}, %word;
  ld.param.u64 %row, [table]; mad.wide.u32 %row, %rank, 8, %row;
  ld.param.u64 %slot, [slots]; mad.wide.u32 %slot, %rank, 16, %slot;
  mov.u32 %sharedSlot, sharedSlots; mad.lo.u32 %sharedSlot, %word, 16, %sharedSlot;
  cvt.u64.u32 %genericSharedSlot, %sharedSlot; cvta.shared.u64 %genericSharedSlot, %genericSharedSlot;
  and.b32 %word, %word, 28; shl.b32 %quad, 15, %word;
  ${forms.map((form, index) => emitForm(form, index, caseCount)).join('\n  ')}
  ret;
}`;
}

/** Runs `forms` on `device`, and returns a column of `caseCount` results for each. */
export async function runBatch(device, forms, caseCount) {
  const table = new BigUint64Array(forms.length * COLUMNS_PER_FORM * caseCount);
  forms.forEach(({ operands }, index) =>
    operands.forEach((type, position) =>
      table.set(
        getOperandColumn(type, position, caseCount),
        caseCount * (COLUMNS_PER_FORM * index + position + 1),
      ),
    ),
  );
  await loadPtx(emitBatchPtx(forms, caseCount))
    .kernel('forms')
    .with({
      device,
      blocks: caseCount / THREADS_PER_BLOCK,
      threadsPerBlock: THREADS_PER_BLOCK,
      checks: false,
    })
    .run(table, new BigUint64Array(2 * caseCount));
  return forms.map((_, index) =>
    table.slice(caseCount * COLUMNS_PER_FORM * index, caseCount * (COLUMNS_PER_FORM * index + 1)),
  );
}
