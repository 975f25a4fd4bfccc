// Finds the join type of a binding's values on several edges, and converts between those values and block arguments.
import type { ScalarType } from '../../../abi/scalars.js';
import { FALSE, TRUE, type Value } from '../../ir/ir.js';
import { LENGTH_INTERVAL } from '../inputs.js';
import {
  createScalar,
  isNullish,
  UNDEFINED,
  type AbstractValue,
  type NumberType,
  type RecordValue,
  type Scalar,
} from '../values/abstract-values.js';
import type { ChoiceTags } from '../values/choice-tags.js';
import { describeValue } from '../values/describe.js';
import { areEquivalentClosures } from '../values/free-variables.js';
import { getKeyOrder } from '../values/key-order.js';
import { getJoinedType, WIDE_BITS } from '../values/number-types.js';
import type { BindingFactory } from './binding-factory.js';
import { createZeros, getAddressType, isSameAbstractValue, type JoinType } from './join-types.js';
import type { Snapshot } from './joins.js';

const MAX_DEPTH = 16;

type RecordJoinType = Extract<JoinType, { kind: 'record' }>;

function getAbsentValue(value: AbstractValue | undefined): AbstractValue | undefined {
  return value?.kind === 'optional' ? value.absent : value && isNullish(value) ? value : undefined;
}

/** Returns the present values among `snapshots`, omitting `undefined` and `null`. */
function getPresentSnapshots(snapshots: readonly Snapshot[]): Snapshot[] {
  return snapshots.flatMap((snapshot) => {
    if (snapshot.value?.kind === 'optional') return [{ ...snapshot, value: snapshot.value.present }];
    return getAbsentValue(snapshot.value) ? [] : [snapshot];
  });
}

/** The part of the lowering context that merging depends on. */
export interface MergeContext {
  readonly bindings: BindingFactory;
  readonly tags: ChoiceTags;
  convertValueExactly(value: AbstractValue, type: NumberType): Scalar;
  toRecord(value: AbstractValue | undefined): AbstractValue | undefined;
}

export class Merger {
  readonly #context: MergeContext;
  /** Whatever has a lower creation index is still reachable after the join. */
  readonly #creationLimit: number;
  /** Maps each object that has been copied at this join to its copy. */
  readonly #copies = new Map<RecordValue, RecordValue>();

  constructor(context: MergeContext, creationLimit: number) {
    this.#context = context;
    this.#creationLimit = creationLimit;
  }

  /** Returns the narrowest join type that includes all `snapshots` and `lowerBound`. */
  findJoinType(snapshots: readonly Snapshot[], isLoop: boolean, lowerBound?: JoinType, depth = 0): JoinType {
    if (lowerBound?.kind === 'conflict') return lowerBound;
    const opaque = snapshots.find((snapshot) => snapshot.value?.kind === 'opaque');
    if (opaque) return { kind: 'same', value: opaque.value };
    const [{ value: first }] = snapshots;
    const isUniform = snapshots.every((snapshot) => isSameAbstractValue(snapshot.value, first));
    if (isUniform && this.#isLiveAfterJoin(first) && (lowerBound?.kind ?? 'same') === 'same')
      return { kind: 'same', value: first };
    const absent = snapshots
      .map((snapshot) => getAbsentValue(snapshot.value))
      .filter((value) => value !== undefined);
    if (lowerBound?.kind === 'optional') absent.push(lowerBound.absent);
    if (absent.length > 0) {
      const other = absent.find((value) => !isSameAbstractValue(value, absent[0]));
      if (other) return { kind: 'conflict', between: [describeValue(absent[0]), describeValue(other)] };
      const [rest, presentLowerBound] = [
        getPresentSnapshots(snapshots),
        lowerBound?.kind === 'optional' ? lowerBound.present : lowerBound,
      ];
      const present =
        rest.length > 0 ? this.findJoinType(rest, isLoop, presentLowerBound, depth) : presentLowerBound!;
      if (present.kind === 'same' && !present.value)
        return { kind: 'conflict', between: ['nothing yet', describeValue(absent[0])] };
      return present.kind === 'conflict' ? present : { kind: 'optional', present, absent: absent[0] };
    }
    const chosen = snapshots.map((snapshot) => this.#context.toRecord(snapshot.value));
    const values = chosen.filter((value) => value !== undefined);
    const conflict = values.find((value) => value.kind === 'conflict');
    if (conflict) return conflict;
    const joinType =
      values.length === snapshots.length && this.#joinValues(values, snapshots, isLoop, lowerBound, depth);
    if (joinType) return joinType;
    const names = chosen.map((value) => (value ? describeValue(value) : 'nothing yet'));
    const other = names.find((name) => name !== names[0]) ?? names[0].replace(/^an? /, 'another ');
    return { kind: 'conflict', between: [names[0], other] };
  }

  #joinValues(
    values: AbstractValue[],
    snapshots: readonly Snapshot[],
    isLoop: boolean,
    lowerBound: JoinType | undefined,
    depth: number,
  ): JoinType | undefined {
    const [first] = values;
    if (first.kind === 'array') {
      const { space, element } = first;
      const arrays = [...values, ...(lowerBound?.kind === 'array' ? [lowerBound] : [])].filter(
        (value) => value.kind === 'array',
      );
      if (values.some((value) => value.kind !== 'array')) return undefined;
      if (arrays.some((array) => array.space !== space || array.element !== element)) return undefined;
      return { kind: 'array', space, element, readonly: arrays.some((array) => array.readonly === true) };
    }
    if (first.kind === 'record') {
      if (depth > MAX_DEPTH || !values.every((value) => value.kind === 'record')) return undefined;
      return this.#joinRecords(
        values,
        snapshots,
        isLoop,
        lowerBound?.kind === 'record' ? lowerBound : undefined,
        depth,
      );
    }
    const earlier =
      lowerBound?.kind === 'choice'
        ? lowerBound.options
        : lowerBound?.kind === 'closure'
          ? [lowerBound.closure]
          : [];
    const candidates = [...earlier, ...values];
    const options =
      lowerBound?.kind !== 'closure' && this.#context.tags.findOptions(candidates, this.#creationLimit);
    if (options) return { kind: 'choice', options };
    if (areEquivalentClosures(candidates, this.#creationLimit))
      return { kind: 'closure', closure: candidates[0] };
    const type = getJoinedType(values, isLoop, lowerBound?.kind === 'scalar' ? lowerBound.type : undefined);
    return type && { kind: 'scalar', type };
  }

  #joinRecords(
    records: readonly RecordValue[],
    snapshots: readonly Snapshot[],
    isLoop: boolean,
    lowerBound: RecordJoinType | undefined,
    depth: number,
  ): JoinType | undefined {
    const [{ isTuple }] = records;
    const classes = new Set([...records, lowerBound ?? records[0]].map((each) => each.instanceType));
    // Arguments of different classes merge as plain data.
    if (
      classes.size > 1 &&
      records.some((record) => record.instanceType && !record.isArgument && !record.keyOrder)
    )
      return undefined;
    const instanceType = classes.size === 1 ? records[0].instanceType : undefined;
    // Only an argument has fields for the members of its class, so a mix inherits them instead.
    const isInherited = (key: string): boolean =>
      instanceType !== undefined &&
      key in instanceType.prototype &&
      !records.every(({ fields }) => fields.has(key));
    const keys = new Set(
      records.flatMap(({ fields }) => [...fields.keys()]).filter((key) => !isInherited(key)),
    );
    // Arguments of one declared type differ in their optional and undeclared fields, and must still merge.
    const mayDifferInKeys = !isTuple && records.some(({ isArgument, keyOrder }) => isArgument || keyOrder);
    if (
      records.some(
        (record) => record.isTuple !== isTuple || (!mayDifferInKeys && record.fields.size !== keys.size),
      )
    )
      return undefined;
    const fields = keys
      .values()
      .map(
        (key) =>
          [
            key,
            this.findJoinType(
              this.#getFieldSnapshots(snapshots, key),
              isLoop,
              lowerBound?.fields.get(key),
              depth + 1,
            ),
          ] as const,
      );
    return {
      kind: 'record',
      isTuple,
      instanceType,
      fields: new Map(fields),
      keyOrders: this.#joinKeyOrders(records, lowerBound?.keyOrders),
    };
  }

  /** Returns the key orders that `records` can have, or undefined if all have the order of the first one's fields. */
  #joinKeyOrders(
    records: readonly RecordValue[],
    earlier: readonly AbstractValue[] = [],
  ): AbstractValue[] | undefined {
    const keys = [...records[0].fields.keys()];
    const hasSameOrder = ({ keyOrder, fields }: RecordValue): boolean =>
      !keyOrder && fields.size === keys.length && fields.keys().every((key, index) => key === keys[index]);
    if (earlier.length === 0 && records.every(hasSameOrder)) return undefined;
    return this.#context.tags.findOptions([...earlier, ...records.map(getKeyOrder)], this.#creationLimit);
  }

  #getRecord({ value }: Snapshot): RecordValue {
    return this.#context.toRecord(value) as RecordValue;
  }

  #getFieldSnapshots(snapshots: readonly Snapshot[], name: string): Snapshot[] {
    return snapshots.map((snapshot) => {
      const field = this.#getRecord(snapshot).fields.get(name);
      return field ? snapshot.getField(field) : { ...snapshot, value: UNDEFINED };
    });
  }

  #isLiveAfterJoin(value: AbstractValue | undefined): boolean {
    if (value === undefined || value.kind === 'constant' || value.kind === 'conflict') return true;
    if (value.kind === 'scalar') return value.value.constant !== undefined;
    return (value.kind === 'record' || value.kind === 'closure') && value.creationIndex < this.#creationLimit;
  }

  /** Returns the IR values that a jump passes for `snapshot`, converted to `joinType`. */
  flattenSnapshot(joinType: JoinType, snapshot: Snapshot): Value[] {
    const value = snapshot.value!;
    if (joinType.kind === 'scalar') return [this.#context.convertValueExactly(value, joinType.type).value];
    if (joinType.kind === 'choice') return [this.#context.tags.getTag(value)];
    if (joinType.kind === 'array' && value.kind === 'array') return [value.base, value.length];
    if (joinType.kind === 'optional') {
      const [present] = getPresentSnapshots([snapshot]);
      if (!present) return [FALSE, ...createZeros(joinType.present)];
      return [
        value.kind === 'optional' ? value.isPresent : TRUE,
        ...this.flattenSnapshot(joinType.present, present),
      ];
    }
    if (joinType.kind !== 'record') return [];
    const values = [...joinType.fields].flatMap(([name, field]) =>
      this.flattenSnapshot(field, this.#getFieldSnapshots([snapshot], name)[0]),
    );
    return joinType.keyOrders
      ? [...values, this.#context.tags.getTag(getKeyOrder(this.#getRecord(snapshot)))]
      : values;
  }

  /** Creates the value after the join. `addParameter` creates its IR values, in the order of `flattenSnapshot`. */
  createMergedValue(
    joinType: JoinType,
    snapshots: readonly Snapshot[],
    addParameter: (type: ScalarType) => Value,
  ): AbstractValue | undefined {
    switch (joinType.kind) {
      case 'same':
        return joinType.value;
      case 'closure':
        return {
          ...joinType.closure,
          creationIndex: this.#context.bindings.takeCreationIndex(),
          isMerged: true,
        };
      case 'conflict':
        return joinType;
      case 'choice':
        return { ...joinType, tag: addParameter('i32') };
      case 'optional':
        return {
          ...joinType,
          isPresent: addParameter('bool'),
          present: this.createMergedValue(joinType.present, getPresentSnapshots(snapshots), addParameter)!,
        };
      case 'scalar':
        if (joinType.type !== 'wide') return createScalar(addParameter(joinType.type));
        return { kind: 'scalar', type: 'wide', value: addParameter('i64'), bits: WIDE_BITS };
      case 'array': {
        const base = addParameter(getAddressType(joinType.space));
        return {
          ...joinType,
          base,
          length: Object.assign(addParameter('i32'), { interval: LENGTH_INTERVAL }),
        };
      }
      case 'record': {
        const fields = [...joinType.fields].map(
          ([name, field]) =>
            [
              name,
              this.createMergedValue(field, this.#getFieldSnapshots(snapshots, name), addParameter)!,
            ] as const,
        );
        const keyOrder: AbstractValue | undefined = joinType.keyOrders && {
          kind: 'choice',
          options: joinType.keyOrders,
          tag: addParameter('i32'),
        };
        const copy = {
          ...this.#context.bindings.createRecord(fields, joinType.isTuple, joinType.instanceType),
          keyOrder,
        };
        for (const snapshot of snapshots) this.#markCopy(this.#getRecord(snapshot), copy);
        return copy;
      }
    }
  }

  /** Marks the outer objects among `snapshots`, which a loop's back edges copy, as read-only. */
  markCopies(joinType: JoinType, snapshots: readonly Snapshot[]): void {
    if (joinType.kind === 'optional')
      return this.markCopies(joinType.present, getPresentSnapshots(snapshots));
    if (joinType.kind !== 'record') return;
    for (const snapshot of snapshots)
      if (this.#isLiveAfterJoin(snapshot.value)) this.#getRecord(snapshot).isCopied = true;
    for (const [name, field] of joinType.fields)
      this.markCopies(field, this.#getFieldSnapshots(snapshots, name));
  }

  /** `copy` stays writable only if `original` is unreachable after the join and has no other copy. */
  #markCopy(original: RecordValue, copy: RecordValue): void {
    const earlier = this.#copies.get(original);
    this.#copies.set(original, copy);
    if (earlier && earlier !== copy) earlier.isCopied = copy.isCopied = true;
    if (original.isCopied || this.#isLiveAfterJoin(original)) original.isCopied = copy.isCopied = true;
  }
}
