// Creates the kernel parameters and the abstract value of each argument.
import type { ArgumentType } from '../../abi/manifest.js';
import { getElementBytes } from '../../abi/scalars.js';
import type { LoweringContext } from './context.js';
import { createScalar, UNDEFINED, type AbstractValue } from './values/abstract-values.js';
import { DeviceClass } from './values/classes.js';
import { createKeyOrder } from './values/key-order.js';

export function createArgumentValue(
  context: LoweringContext,
  name: string,
  type: ArgumentType,
): AbstractValue {
  const { inputs } = context;
  switch (type.kind) {
    case 'absent':
      return UNDEFINED;
    case 'scalar':
      if (type.type !== 'bool') return createScalar(inputs.addParameter(name, 'value', type.type));
      return createScalar(context.emitOpcode('ne', inputs.addParameter(name, 'value', 'u32'), 0));
    case 'array': {
      const base = inputs.addParameter(name, 'address', 'u64', getElementBytes(type.type));
      const length = inputs.addParameter(`${name}.length`, 'length', 'i32');
      return { kind: 'array', space: 'global', element: type.type, base, length };
    }
    default: {
      const fields = Object.entries(type.fields).map(
        ([key, field]) => [key, createArgumentValue(context, `${name}.${key}`, field)] as const,
      );
      const isTuple = type.kind === 'tuple';
      const opaqueFields = Object.entries(type.opaqueFields ?? {}).map(
        ([key, description]) =>
          [
            key,
            { kind: 'opaque', name: `${name}.${key}`, description, isInherited: !type.keys?.includes(key) },
          ] as const,
      );
      const entries = new Map<string, AbstractValue>([...fields, ...opaqueFields]);
      const ownKeys = type.keys ?? [...entries.keys()];
      const orderedKeys = new Set([...ownKeys, ...entries.keys()]);
      const record = context.bindings.createRecord(
        orderedKeys.values().map((key) => [key, entries.get(key)!]),
        isTuple,
        type.prototype && DeviceClass.fromInstance(Object.create(type.prototype) as object),
      );
      const keyOrder = orderedKeys.size > ownKeys.length ? createKeyOrder(ownKeys) : undefined;
      return { ...record, keyOrder, isArgument: true };
    }
  }
}
