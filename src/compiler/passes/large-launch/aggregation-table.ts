// Emits a block's table of pending updates to one array. An array that fits has a slot for each element. For a longer
// one the table is a direct-mapped cache: the first index that hashes to a slot keeps it, and the others update global
// memory. An index that is updated often comes early, and so usually gets a slot.
import { getScalarBytes, type ArrayType, type IntegerType } from '../../../abi/scalars.js';
import { createNumericConstant } from '../../ir/builder.js';
import type { ControlBuilder } from '../../ir/control-builder.js';
import { createValue, type Atomic, type Load, type Value } from '../../ir/ir.js';
import { WORD_BYTES } from '../../ir/vector-access.js';
import { getOwnInterval, getTypeLimits } from '../../analysis/intervals.js';
import type { ArrayExtent } from './accesses.js';

const EMPTY_TAG = createNumericConstant('i32', -1);
const TAG_BYTES = 4;
/** 2^32 divided by the golden ratio, which spreads indices of any stride over the slots. */
const HASH_MULTIPLIER = 0x9e3779b1;
const ELEMENT_TYPES: Record<IntegerType, ArrayType> = {
  i32: 'Int32Array',
  u32: 'Uint32Array',
  i64: 'BigInt64Array',
  u64: 'BigUint64Array',
};

interface TableOptions {
  readonly array: ArrayExtent;
  /** All updates of `array`. They have the same operation, which on 64-bit elements is `add`. */
  readonly atomics: readonly Atomic[];
  /** The most shared memory that the table may take. */
  readonly maxBytes: number;
  /** If this does not hold, every update goes to global memory. */
  readonly isEnabled: Value;
  /** The thread's rank in its block, and the block's size. */
  readonly threads: { readonly first: Value; readonly step: Value };
}

/** Returns the index in `array` of the element at `address`, if the IR has it. */
function findIndex(address: Value, { base }: ArrayExtent): Value | undefined {
  if (address === base) return createNumericConstant('i32', 0);
  const { op, args = [] } = address.definition ?? {};
  return op === 'elementAddress' && args[0] === base ? args[1] : undefined;
}

/** Returns the value that leaves an element unchanged under `atomic`. */
function createIdentity({ operation, type }: Atomic): Value {
  const { min, max } = getTypeLimits(type as IntegerType);
  const identities: Partial<Record<Atomic['operation'], bigint>> = {
    min: max,
    max: min,
    and: min < 0n ? -1n : max,
  };
  return createNumericConstant(type, identities[operation] ?? 0n);
}

function createSharedArray(bytes: number): Value {
  return createValue('u32', undefined, { kind: 'shared', bytes });
}

export class AggregationTable {
  /** Under this condition each update is one instruction, and an index whose interval sizes the table needs no check. */
  readonly fastPathCondition: Value;
  readonly #builder: ControlBuilder;
  readonly #options: TableOptions;
  readonly #identity: Value;
  readonly #capacity: number;
  readonly #values: Value;
  /** The index that owns each slot. Undefined if every index is known to be below the capacity. */
  readonly #tags: Value | undefined;
  /** Whether the table is enabled, and has a slot for each element. */
  readonly #isDirect: Value;
  /** Whether the table is enabled but not direct. */
  readonly #isCache: Value;
  readonly #slotCount: Value;

  constructor(builder: ControlBuilder, options: TableOptions) {
    const { array, atomics, maxBytes, isEnabled } = options;
    this.#builder = builder;
    this.#options = options;
    this.#identity = createIdentity(atomics[0]);
    const indices = atomics.map(({ args }) => findIndex(args[0], array));
    const indexBound = Math.max(
      1,
      ...indices.map((index) => (index ? Number(getOwnInterval(index).max) + 1 : Infinity)),
    );
    const isBounded = indexBound * array.elementBytes <= maxBytes;
    this.#capacity = isBounded
      ? indexBound
      : 2 ** Math.max(1, Math.floor(Math.log2(maxBytes / (array.elementBytes + TAG_BYTES))));
    this.#values = createSharedArray(this.#capacity * array.elementBytes);
    this.#tags = isBounded ? undefined : createSharedArray(this.#capacity * TAG_BYTES);
    this.#isDirect = isBounded
      ? isEnabled
      : builder.emitOpcode('and', isEnabled, builder.emitOpcode('le', array.length, this.#capacity));
    this.fastPathCondition = isBounded
      ? builder.emitOpcode('and', isEnabled, builder.emitOpcode('le', indexBound, array.length))
      : this.#isDirect;
    this.#isCache = builder.emitOpcode('xor', isEnabled, this.#isDirect);
    this.#slotCount = builder.emitSelect(
      isEnabled,
      builder.emitOpcode('min', array.length, this.#capacity),
      0,
    );
  }

  emitInitialization(): void {
    this.#emitSlotLoop((slot) => {
      this.#emitSlotStore(this.#values, slot, this.#identity);
      if (this.#tags)
        this.#emitSlotStore(this.#tags, slot, this.#builder.emitSelect(this.#isDirect, slot, EMPTY_TAG));
    });
  }

  /** Emits the replacement of `atomic`. */
  emitUpdate(atomic: Atomic): void {
    const builder = this.#builder;
    const { array } = this.#options;
    const [address] = atomic.args;
    builder.location = atomic.location;
    const index =
      findIndex(address, array) ??
      builder.emitConvert(
        'i32',
        builder.emitOpcode('div', builder.emitOpcode('sub', address, array.base), array.elementBytes),
      );
    builder.emitBlock([], (done) => {
      const emitSlotUpdate = (slot: Value): void => {
        this.#emitSharedUpdate(atomic, this.#emitSlotAddress(this.#values, slot, array.elementBytes));
        builder.emitJump(done);
      };
      builder.emitIf(this.#isDirect, () => emitSlotUpdate(index));
      if (this.#tags) {
        builder.emitWhen(this.#isCache, () => {
          const [slot, owner] = this.#emitSlotClaim(index);
          builder.emitIf(builder.emitOpcode('eq', owner, index), () => emitSlotUpdate(slot));
        });
      }
      builder.body.push({ ...atomic, results: [] });
      builder.emitJump(done);
    });
  }

  /** Emits the updates of global memory. The block's updates of the table must be complete. */
  emitFlush(): void {
    const builder = this.#builder;
    const { array, atomics } = this.#options;
    this.#emitSlotLoop((slot) => {
      const value = this.#emitSlotLoad(this.#values, slot, this.#identity);
      builder.emitWhen(builder.emitOpcode('ne', value, this.#identity), () => {
        const index = this.#tags ? this.#emitSlotLoad(this.#tags, slot, EMPTY_TAG) : slot;
        const address = this.#emitSlotAddress(array.base, index, array.elementBytes);
        builder.body.push({ ...atomics[0], args: [address, value], results: [] });
      });
    });
  }

  /** Applies `atomic` to the slot at `address`. */
  #emitSharedUpdate(atomic: Atomic, address: Value): void {
    const builder = this.#builder;
    const operand = atomic.args[1];
    const access = { ...atomic, scope: 'cta', space: 'shared' } as const;
    if (getScalarBytes(atomic.type) === WORD_BYTES)
      return void builder.emitIntrinsic(access, [address, operand]);
    // In shared memory a 64-bit addition is a compare-and-swap loop, so the halves are added separately, with a carry.
    const [low, high] = [operand, builder.emitShift('shr', operand, 32)].map((half) =>
      builder.emitConvert('u32', half),
    );
    const previous = builder.emitIntrinsic({ ...access, type: 'u32' }, [address, low], 'u32')!;
    const carries = builder.emitOpcode('lt', builder.emitOpcode('add', previous, low), previous);
    const addend = builder.emitSelect(carries, builder.emitOpcode('add', high, 1), high);
    builder.emitWhen(builder.emitOpcode('ne', addend, 0), () => {
      builder.emitIntrinsic({ ...access, type: 'u32' }, [
        builder.emitOpcode('add', address, WORD_BYTES),
        addend,
      ]);
    });
  }

  /** Returns the slot of `index` and the index that owns it, after claiming the slot if it is empty. */
  #emitSlotClaim(index: Value): [slot: Value, owner: Value] {
    const builder = this.#builder;
    const hash = builder.emitOpcode('mul', builder.emitConvert('u32', index), HASH_MULTIPLIER);
    const slot = builder.emitShift('shr', hash, 32 - Math.log2(this.#capacity));
    const address = this.#emitSlotAddress(this.#tags!, slot, TAG_BYTES);
    const access = { kind: 'atomic', order: 'relaxed', scope: 'cta', space: 'shared', type: 'u32' } as const;
    const [owner] = builder.emitBlock(['i32'], (claimed) => {
      const tag = builder.emitIntrinsic({ ...access, operation: 'load' }, [address], 'i32')!;
      builder.emitJumpUnless(builder.emitOpcode('eq', tag, EMPTY_TAG), claimed, [tag]);
      const previous = builder.emitIntrinsic(
        { ...access, operation: 'cas' },
        [address, EMPTY_TAG, index],
        'i32',
      )!;
      builder.emitJump(claimed, [
        builder.emitSelect(builder.emitOpcode('eq', previous, EMPTY_TAG), index, previous),
      ]);
    });
    return [slot, owner];
  }

  #emitSlotLoop(emitIteration: (slot: Value) => void): void {
    const range = { ...this.#options.threads, end: this.#slotCount };
    this.#builder.emitCountedLoop(range, emitIteration, { isFallback: true });
  }

  #emitSlotAddress(base: Value, slot: Value, elementBytes: number): Value {
    return this.#builder.emitOpcode('scaledAdd', base, slot, createNumericConstant('i32', elementBytes));
  }

  /** Describes a plain access to `slot` of the shared array at `base`, whose elements have the type of `sample`. */
  #describeSlotAccess(
    base: Value,
    slot: Value,
    { type }: Value,
  ): Pick<Load, 'space' | 'element' | 'args' | 'location'> {
    const args = [this.#emitSlotAddress(base, slot, getScalarBytes(type))];
    return {
      space: 'shared',
      element: ELEMENT_TYPES[type as IntegerType],
      args,
      location: this.#builder.location,
    };
  }

  #emitSlotLoad(base: Value, slot: Value, sample: Value): Value {
    const result = createValue(sample.type);
    const access = this.#describeSlotAccess(base, slot, sample);
    this.#builder.body.push({ ...access, kind: 'load', result });
    return result;
  }

  #emitSlotStore(base: Value, slot: Value, value: Value): void {
    const access = this.#describeSlotAccess(base, slot, value);
    this.#builder.body.push({ ...access, kind: 'store', args: [...access.args, value] });
  }
}
