// Creates and enumerates objects whose key order may be known only at run time.
import type { LoweringContext } from '../context.js';
import type { AbstractValue, RecordValue } from '../values/abstract-values.js';
import { createKeyOrder, decodeKeyOrder, getKeyOrder, hasKeyOnEveryPath } from '../values/key-order.js';
import { forEachOption } from './cases.js';

/** Lowers `useKeys` once for each key sequence that `order` can be, and merges the results. */
export function forEachKeyOrder(
  context: LoweringContext,
  order: AbstractValue,
  useKeys: (keys: string[]) => AbstractValue,
): AbstractValue {
  if (order.kind !== 'choice') return useKeys(decodeKeyOrder(order));
  return forEachOption(context, order, (option) => useKeys(decodeKeyOrder(option)));
}

/** One property or spread of a new object. `source` is the object that a spread copies. */
export interface ObjectPart {
  readonly entries: readonly (readonly [string, AbstractValue])[];
  readonly source?: AbstractValue;
}

/** Creates the object that has the entries of `parts`, in the key order that their sources have at run time. */
export function createObject(context: LoweringContext, parts: readonly ObjectPart[]): RecordValue {
  const values = new Map<string, AbstractValue>();
  for (const { entries, source } of parts) {
    for (const [key, value] of entries) {
      const earlier = values.get(key);
      const mayKeepEarlier = earlier && source?.kind === 'record' && !hasKeyOnEveryPath(source, key);
      values.set(
        key,
        mayKeepEarlier
          ? forEachKeyOrder(context, getKeyOrder(source), (keys) => (keys.includes(key) ? value : earlier))
          : value,
      );
    }
  }
  const record = context.bindings.createRecord(values, false);
  const getRunTimeOrder = ({ source }: ObjectPart): AbstractValue | undefined =>
    source?.kind === 'record' ? source.keyOrder : undefined;
  if (!parts.some(getRunTimeOrder)) return record;
  const keyOrder = parts.reduce((order, part) => {
    const copied = new Set(part.entries.map(([key]) => key));
    return forEachKeyOrder(context, order, (earlier) =>
      forEachKeyOrder(context, getRunTimeOrder(part) ?? createKeyOrder(copied), (later) =>
        createKeyOrder([...earlier, ...later.filter((key) => copied.has(key))]),
      ),
    );
  }, createKeyOrder([]));
  return { ...record, keyOrder };
}
