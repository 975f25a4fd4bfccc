// Gives an unrolled loop the accumulator types of a run-time loop: `let sum = 0` accumulates floats in `f64`.
import { getFunctionSource } from '../../../abi/device-function.js';
import { isFloat } from '../../ir/ir.js';
import type { LoweringContext } from '../context.js';
import type { AbstractValue, Binding } from '../values/abstract-values.js';
import { applyAnnotation } from './assignment.js';
import { toRecord } from './captures.js';

/** Bounds the search through objects, which may be cyclic. */
const MAX_FIELD_DEPTH = 4;

/** A binding, or a field that is reached from it through the keys in `path`. */
interface Accumulator {
  readonly binding: Binding;
  readonly path: readonly string[];
}

function isNumberConstant(value: AbstractValue | undefined): boolean {
  return value?.kind === 'constant' && typeof value.value === 'number';
}

function isF32(value: AbstractValue | undefined): boolean {
  return value?.kind === 'optional' ? isF32(value.present) : value?.kind === 'scalar' && value.type === 'f32';
}

/** Returns the key paths at which `initial` has a constant and `current` has a float. */
function findFloatPaths(
  context: LoweringContext,
  initial?: AbstractValue,
  current?: AbstractValue,
  depth = 0,
): string[][] {
  if (current?.kind === 'scalar') return isFloat(current.value.type) && isNumberConstant(initial) ? [[]] : [];
  if (current?.kind !== 'record' || current === initial || depth === MAX_FIELD_DEPTH) return [];
  const initialRecord = toRecord(context, initial);
  if (initialRecord?.kind !== 'record') return [];
  return [...current.fields].flatMap(([key, field]) =>
    findFloatPaths(context, initialRecord.fields.get(key)?.value, field.value, depth + 1).map((path) => [
      key,
      ...path,
    ]),
  );
}

function promoteToF64(context: LoweringContext, { binding, path }: Accumulator): void {
  const { flow } = context;
  const value = binding.value;
  if (!value || binding.annotation?.kind === 'scalar') return;
  if (path.length === 0) {
    if (isNumberConstant(value) || isF32(value))
      flow.writeBinding(binding, applyAnnotation(context, value, { kind: 'number' }, 'always'));
    return;
  }
  let record = toRecord(context, value);
  if (record?.kind !== 'record') return;
  if (record.creationIndex < 0) {
    // The record of a captured object is shared by all its uses, so this binding gets a copy.
    const entries = [...record.fields].map(([key, field]) => [key, field.value!] as const);
    record = {
      ...context.bindings.createRecord(entries, record.isTuple, record.instanceType),
      isBound: true,
      isCopied: true,
    };
    flow.writeBinding(binding, record);
  }
  const field = record.fields.get(path[0]);
  if (field) promoteToF64(context, { binding: field, path: path.slice(1) });
}

/** Whether the user wrote the current loop, or called the array method that has it. Library code chooses its own types. */
function isUserLoop(context: LoweringContext): boolean {
  const arrayMethodsModule = getFunctionSource(context.options.prelude.arrayMethods.reduce)!.module;
  let { frame } = context.callStack;
  while (frame.file.module === arrayMethodsModule) frame = frame.caller!;
  return !frame.file.module.library;
}

/**
 * Calls `lowerIteration` for each index below `count`. If that replaces a constant with a float in an outer
 * binding, the iterations are lowered a second time with that binding converted to `f64` around each.
 */
export function lowerUnrolledLoop(
  context: LoweringContext,
  count: number,
  lowerIteration: (index: number) => void,
): void {
  const accumulators = new Map<Binding, Accumulator[]>();
  const lowerIterations = (finishIteration: () => void): void => {
    for (let index = 0; index < count; index++) {
      context.path.withStep(index, () => lowerIteration(index));
      finishIteration();
    }
  };
  if (!isUserLoop(context)) return lowerIterations(() => {});
  const isAccepted = context.flow.lowerSpeculativeCode(
    ({ initialValues, liveIn }) =>
      lowerIterations(() => {
        for (const [binding, initial] of initialValues) {
          if (accumulators.has(binding)) continue;
          const paths =
            binding.startsFromConstant && isF32(binding.value)
              ? [[]]
              : liveIn.has(binding)
                ? findFloatPaths(context, initial, binding.value)
                : [];
          if (paths.length > 0)
            accumulators.set(
              binding,
              paths.map((path) => ({ binding, path })),
            );
        }
      }),
    () => accumulators.size === 0,
  );
  if (isAccepted) return;
  const promoteAccumulators = (): void => {
    for (const accumulator of [...accumulators.values()].flat()) promoteToF64(context, accumulator);
  };
  promoteAccumulators();
  lowerIterations(promoteAccumulators);
}
