// Reads the declarations of the host's transformed classes.
import type { Class, MethodDefinition, ParamPattern, PropertyDefinition } from 'oxc-parser';
import { getClassSource, type ClassSource } from '../../../abi/device-function.js';
import type { Annotation } from '../../../abi/manifest.js';
import { getNameText } from '../../../abi/type-syntax.js';
import type { FunctionNode } from '../../source.js';
import { getAnnotation, getTypeNode } from '../annotations.js';
import type { Closure, InstanceType, Scope } from './abstract-values.js';
import { createOuterScope } from './host-closures.js';
import { createPrivateKey } from './key-order.js';

const classesBySource = new WeakMap<ClassSource, DeviceClass>();
let classCount = 0;

/** One evaluation of a class declaration or expression. */
export class DeviceClass implements InstanceType {
  readonly name: string;
  readonly prototype: object;
  readonly node: Class;
  /** Undefined if the class extends nothing, or a class that was not transformed. */
  readonly parent: DeviceClass | undefined;
  readonly fieldAnnotations: Map<string, Annotation>;
  /** The constructor. If the class declares none, this has no parameters and an empty body. */
  readonly constructorClosure: Closure;
  readonly declaresConstructor: boolean;
  readonly #id = classCount++;
  readonly #instanceScope: Scope;
  readonly #staticScope: Scope;
  readonly #privateMethods = new Map<MethodDefinition, Closure>();

  /** Returns the class `value`, or undefined if `value` is not a transformed class. */
  static fromValue(value: unknown): DeviceClass | undefined {
    const source = getClassSource(value);
    return source && classesBySource.getOrInsertComputed(source, () => new DeviceClass(source));
  }

  /** Returns the class of `object`, if it and all its superclasses were transformed. */
  static fromInstance(object: object): DeviceClass | undefined {
    const prototype = Object.getPrototypeOf(object) as object | null;
    const deviceClass = DeviceClass.fromValue(prototype?.constructor);
    const isTransformed = deviceClass?.prototype === prototype && !deviceClass.lineage[0].node.superClass;
    return isTransformed ? deviceClass : undefined;
  }

  constructor(readonly source: ClassSource) {
    const { hostClass } = source;
    this.name = (typeof hostClass.name === 'string' && hostClass.name) || 'anonymous class';
    this.prototype = hostClass.prototype;
    this.#instanceScope = createOuterScope({ ...source, homeObject: this.prototype }, this.name);
    this.#staticScope = createOuterScope({ ...source, homeObject: hostClass }, this.name);
    const { file } = this.#instanceScope;
    this.node = file.classes.get(source.start)!;
    this.parent = DeviceClass.fromValue(Object.getPrototypeOf(hostClass));

    const declared = this.#methods.find(({ kind }) => kind === 'constructor')?.value;
    const { start, end } = this.node;
    const body = { type: 'BlockStatement', body: [], start, end };
    const node =
      declared ?? ({ type: 'FunctionExpression', params: [], body, start, end } as unknown as FunctionNode);
    this.declaresConstructor = declared !== undefined;
    this.constructorClosure = {
      kind: 'closure',
      creationIndex: -1,
      name: `new ${this.name}`,
      node,
      scope: this.#instanceScope,
    };

    this.fieldAnnotations = new Map(this.parent?.fieldAnnotations);
    const declarations = [
      ...this.parameterProperties,
      ...this.fields.map((field) => [this.getFieldKey(field), field] as const),
    ];
    for (const [key, declaration] of declarations) {
      const type = getAnnotation(file, getTypeNode(declaration));
      if (!type || key === undefined) continue;
      const isOptional = 'optional' in declaration && declaration.optional && type.kind !== 'optional';
      this.fieldAnnotations.set(key, isOptional ? { kind: 'optional', type } : type);
    }
  }

  /** The transformed superclasses from the base class on, and then this class. */
  get lineage(): DeviceClass[] {
    return [...(this.parent?.lineage ?? []), this];
  }

  /** The declarations of the instance fields, including `declare` and `abstract` ones. */
  get fields(): PropertyDefinition[] {
    return this.node.body.body.filter(
      (member): member is PropertyDefinition =>
        member.type.endsWith('PropertyDefinition') && 'static' in member && !member.static,
    );
  }

  /** The constructor's parameters that declare a field, as in `constructor(readonly x: f32)`, with their names. */
  get parameterProperties(): (readonly [string, ParamPattern])[] {
    return this.constructorClosure.node.params.flatMap((each) => {
      if (each.type !== 'TSParameterProperty') return [];
      const { parameter } = each;
      return [
        [
          getNameText(parameter.type === 'AssignmentPattern' ? parameter.left : parameter),
          parameter,
        ] as const,
      ];
    });
  }

  get #methods(): MethodDefinition[] {
    return this.node.body.body.filter(
      (member): member is MethodDefinition =>
        member.type === 'MethodDefinition' && member.value.body !== null,
    );
  }

  /** Returns the key of the private member `#name` among the fields of a record. */
  getPrivateKey(name: string): string {
    return createPrivateKey(name, this.#id);
  }

  declaresPrivateName(name: string): boolean {
    return this.node.body.body.some(
      (member) => 'key' in member && member.key.type === 'PrivateIdentifier' && member.key.name === name,
    );
  }

  /** Returns the key of `member`, or undefined if it is computed. */
  getFieldKey({ key, computed }: PropertyDefinition | MethodDefinition): string | undefined {
    if (key.type === 'PrivateIdentifier') return this.getPrivateKey(key.name);
    return key.type === 'Literal' || !computed ? getNameText(key) : undefined;
  }

  /** Returns the private method or accessor of `kind` that has `key`. */
  findPrivateMethod(key: string, kind: MethodDefinition['kind']): Closure | undefined {
    const method = this.#methods.find((each) => each.kind === kind && this.getFieldKey(each) === key);
    if (!method) return undefined;
    const scope = method.static ? this.#staticScope : this.#instanceScope;
    return this.#privateMethods.getOrInsert(method, {
      kind: 'closure',
      creationIndex: -1,
      name: `#${getNameText(method.key)}`,
      node: method.value,
      scope,
    });
  }
}
