// The values of CUDA's enumerators and the layouts of its structs, as the program's toolkit defines them.
import { formatOffsetExpression, formatSizeExpression, type StructType } from '../glue/struct-table.js';

export class HeaderConstants {
  readonly #values: Map<string, number>;

  /** `values` are those of the C `expressions`. */
  constructor(expressions: readonly string[], values: BigInt64Array) {
    this.#values = new Map(expressions.map((expression, index) => [expression, Number(values[index])]));
  }

  getValue(expression: string): number {
    const value = this.#values.get(expression);
    if (value === undefined) throw new Error(`The toolkit's headers do not define ${expression}.`);
    return value;
  }

  /** Returns the enumerator that starts with `prefix` and equals `value`, without the prefix. */
  findEnumerator(prefix: string, value: number): string | undefined {
    const entry = this.#values.entries().find(([name, each]) => each === value && name.startsWith(prefix));
    return entry?.[0].slice(prefix.length);
  }
}

/** A copy of a struct. Its members are unsigned integers or pointers of 4 or 8 bytes, unless a method says otherwise. */
export class Struct {
  readonly #constants: HeaderConstants;
  readonly #type: StructType;

  constructor(
    constants: HeaderConstants,
    type: StructType,
    readonly bytes: Buffer = Buffer.alloc(constants.getValue(formatSizeExpression(type))),
  ) {
    this.#constants = constants;
    this.#type = type;
  }

  getOffset(member: string): number {
    return this.#constants.getValue(formatOffsetExpression(this.#type, member));
  }

  /** Returns a view of the bytes of `member`, which may have any type. */
  viewMember(member: string): Buffer {
    const offset = this.getOffset(member);
    return this.bytes.subarray(
      offset,
      offset + this.#constants.getValue(formatSizeExpression(this.#type, member)),
    );
  }

  getMember(member: string): number {
    const view = this.viewMember(member);
    return view.length === 8 ? Number(view.readBigUint64LE()) : view.readUint32LE();
  }

  /** Returns the members `x`, `y` and `z` after `prefix`. */
  getVector(prefix = ''): [number, number, number] {
    return [this.getMember(`${prefix}x`), this.getMember(`${prefix}y`), this.getMember(`${prefix}z`)];
  }

  setMembers(values: Readonly<Record<string, number>>): this {
    for (const [member, value] of Object.entries(values)) {
      const view = this.viewMember(member);
      view.set(new Uint8Array(BigInt64Array.of(BigInt(value)).buffer, 0, view.length));
    }
    return this;
  }
}
