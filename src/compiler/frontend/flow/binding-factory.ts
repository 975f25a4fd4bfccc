// Creates variables, objects and tuples, and numbers them in creation order. A join compares those numbers with its
// own to tell what was created inside it.
import type { Builder } from '../../ir/builder.js';
import type { AbstractValue, Binding, InstanceType, RecordValue } from '../values/abstract-values.js';
import type { InliningPath } from './inlining-path.js';

export class BindingFactory {
  readonly #builder: Builder;
  readonly #path: InliningPath;
  readonly #latestBindings = new Map<string, Binding>();
  #creationCount = 0;

  constructor(builder: Builder, path: InliningPath) {
    this.#builder = builder;
    this.#path = path;
  }

  takeCreationIndex(): number {
    return this.#creationCount++;
  }

  /** `name` distinguishes the binding from the others that are created on the current inlining path. */
  createBinding(
    name: string,
    value?: AbstractValue,
    isConstant = false,
    creationIndex = this.takeCreationIndex(),
  ): Binding {
    const binding = { creationIndex, key: `${this.#path.id}:${name}`, value, isConstant };
    if (!isConstant) this.#latestBindings.set(binding.key, binding);
    return binding;
  }

  /** Returns the mutable binding that was most recently created with `key`. */
  findLatestBinding(key: string): Binding | undefined {
    return this.#latestBindings.get(key);
  }

  /** Creates the binding of the field `key`, with the type that `instanceType` declares for it. */
  createField(
    key: string,
    value?: AbstractValue,
    instanceType?: InstanceType,
    creationIndex?: number,
  ): Binding {
    const binding = this.createBinding(
      `${this.#builder.location.offset}.${key}`,
      value,
      false,
      creationIndex,
    );
    const annotation = instanceType?.fieldAnnotations.get(key);
    return annotation ? Object.assign(binding, { annotation, numberConversion: 'f32' }) : binding;
  }

  createRecord(
    entries: Iterable<readonly [string, AbstractValue]>,
    isTuple: boolean,
    instanceType?: InstanceType,
  ): RecordValue {
    const fields = new Map<string, Binding>();
    for (const [name, value] of entries) fields.set(name, this.createField(name, value, instanceType));
    return { kind: 'record', creationIndex: this.takeCreationIndex(), isTuple, fields, instanceType };
  }

  createTuple(elements: readonly AbstractValue[]): RecordValue {
    return this.createRecord(
      elements.map((element, index) => [String(index), element]),
      true,
    );
  }
}
