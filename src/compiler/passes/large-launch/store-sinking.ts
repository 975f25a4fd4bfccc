// Decides whether the stores of an unrolled range loop may move below the loads of the following iterations, so that
// those loads are in flight together. Each thread keeps its own indices.
import { getElementBytes } from '../../../abi/scalars.js';
import { createNumericConstant, type Builder } from '../../ir/builder.js';
import type { Load, Store, Value } from '../../ir/ir.js';
import { InvariantHoister } from '../../analysis/invariants.js';
import type { LoopForm } from '../../analysis/loop-form.js';
import { emitDisjointTest, type ArrayExtent } from './accesses.js';
import { StrideAnalysis } from './streams.js';

/** An iteration with more loads, or with a gather, keeps enough requests in flight, and unrolling it only costs registers. */
const MAX_LOAD_COUNT = 3;

/**
 * Returns the conditions under which no load of the straight-line loop `form` reads what the same thread has stored in
 * it, or undefined if one may or if sinking would not pay. `builder` emits before the loop, and `counter` is its induction variable.
 */
export function emitSinkingGuards(
  builder: Builder,
  { loop, rest }: LoopForm,
  counter: Value,
): Value[] | undefined {
  const hoister = new InvariantHoister(builder, loop);
  const strides = new StrideAnalysis(loop, counter);
  const varyingLoads = rest.filter(({ kind, args }) => kind === 'load' && !hoister.hoistInvariant(args[0]));
  if (
    varyingLoads.length > MAX_LOAD_COUNT ||
    !varyingLoads.every(({ args }) => strides.findPosition(args[0]))
  )
    return undefined;
  const findExtent = ({ args: [address], element }: Load | Store): ArrayExtent | undefined => {
    const isElement = address.definition?.op === 'elementAddress';
    const operands = isElement
      ? address.definition!.args
      : [address, address, createNumericConstant('i32', 1)];
    const [base, length] = [operands[0], operands[2]].map((value) => hoister.hoistInvariant(value));
    return base && length && { base, length, elementBytes: getElementBytes(element) };
  };
  const guards: Value[] = [];
  for (const store of rest.filter((each) => each.kind === 'store')) {
    if (store.space !== 'global') return undefined;
    for (const load of rest.filter((each) => each.kind === 'load')) {
      // Each iteration has its own elements of a stream.
      const [target, source] = [store, load].map(({ args }) => strides.findPosition(args[0]));
      const isUpdate =
        target &&
        target.key === source?.key &&
        (target.field !== source.field || rest.indexOf(load) < rest.indexOf(store));
      if (isUpdate || load.space !== 'global') continue;
      const [written, read] = [store, load].map(findExtent);
      if (!written || !read || written.base === read.base) return undefined;
      guards.push(...emitDisjointTest(builder, [written], [read]));
    }
  }
  return guards;
}
