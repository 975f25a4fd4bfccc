// Evaluates the syntax of a type.
import type {
  Class,
  Node,
  TSFunctionType,
  TSInterfaceDeclaration,
  TSMappedType,
  TSTypeParameterDeclaration,
} from 'oxc-parser';
import { isArrayType } from '../../../abi/scalars.js';
import {
  getAnnotationNode,
  getChildNodes,
  getNamePath,
  getNameText,
  type Reference,
} from '../../../abi/type-syntax.js';
import type { FunctionNode } from '../../source.js';
import {
  createIntersection,
  createLazyType,
  createList,
  createUnion,
  findUnresolvedType,
  getIndexedType,
  getKeyType,
  getLiteralKeys,
  isStructured,
  OPAQUE,
  type LazyType,
  type Member,
  type Type,
} from './model.js';
import { getScalarType, mayNameScalarType } from './scalar-names.js';
import { enterScope, resolveName, type Declaration, type TypeScope } from './scopes.js';
import { COMPUTED_TYPES, isStandardGlobal, UTILITY_TYPES } from './utility-types.js';

interface TypeArgument {
  readonly getType: LazyType;
  /** Whether the argument may depend on a scalar alias. */
  readonly isSized: () => boolean;
}

/** Bounds a circular alias such as `type A = B; type B = A`. */
const MAX_DEPTH = 200;
let depth = 0;

const KEYWORD_TYPES: Partial<Record<Node['type'], Type>> = {
  TSNumberKeyword: { kind: 'leaf', annotation: { kind: 'number' } },
  TSBigIntKeyword: { kind: 'leaf', annotation: { kind: 'bigint' } },
  TSBooleanKeyword: { kind: 'leaf', annotation: { kind: 'scalar', type: 'bool' } },
  TSUndefinedKeyword: { kind: 'nullish' },
  TSNullKeyword: { kind: 'nullish' },
  TSNeverKeyword: { kind: 'union', types: [] },

  TSUnknownKeyword: OPAQUE,
  TSConstructorType: OPAQUE,
  TSTemplateLiteralType: OPAQUE,
  TSTypePredicate: OPAQUE,
};

/** Evaluates the types that are written in one scope, under one binding of type parameters. */
export class TypeEvaluator {
  readonly #scope: TypeScope;
  /** By the declaration of the parameter. A function's type parameters have no entry, since its calls are not typed. */
  readonly #typeArguments: ReadonlyMap<Node, TypeArgument>;

  constructor(scope: TypeScope, typeArguments: ReadonlyMap<Node, TypeArgument> = new Map()) {
    this.#scope = scope;
    this.#typeArguments = typeArguments;
  }

  evaluateType(node: Node | undefined): Type {
    if (!node) return OPAQUE;
    if (depth > MAX_DEPTH) return { kind: 'unresolved', reason: 'it is circular, or nested too deeply' };
    depth++;
    try {
      return KEYWORD_TYPES[node.type] ?? this.#evaluateSyntax(node) ?? this.#classifyUnsupportedType(node);
    } finally {
      depth--;
    }
  }

  #deferType(node: Node | undefined): LazyType {
    return createLazyType(() => this.evaluateType(node));
  }

  /** The type `annotation` if there is one, and otherwise the type that TypeScript infers from `initializer`. */
  #deferDeclaredType(annotation: Node | undefined, initializer: Node | null): LazyType {
    return annotation || !initializer
      ? this.#deferType(annotation)
      : createLazyType(() =>
          isOperatorResult(initializer) ? OPAQUE : this.#classifyUnsupportedType(initializer),
        );
  }

  #isSized(node: Node): boolean {
    return mayNameScalarType(
      node,
      this.#scope,
      (parameter) => this.#typeArguments.get(parameter)?.isSized() ?? false,
    );
  }

  /** A type that is not evaluated is harmless unless a scalar alias may be behind it. */
  #classifyUnsupportedType(node: Node): Type {
    if (!this.#isSized(node)) return OPAQUE;
    return {
      kind: 'unresolved',
      reason:
        'it is computed by inference or a conditional type, from types that may name a scalar type such as f32',
    };
  }

  /** Returns undefined for a form that is not supported. */
  #evaluateSyntax(node: Node): Type | undefined {
    switch (node.type) {
      case 'TSParenthesizedType':
        return this.evaluateType(node.typeAnnotation);
      case 'TSTypeOperator': {
        const operand = this.evaluateType(node.typeAnnotation);
        return node.operator === 'keyof' ? (getKeyType(operand) ?? OPAQUE) : operand;
      }
      case 'TSLiteralType':
        return evaluateLiteral(node.literal);
      case 'TSTypeLiteral':
        return this.#evaluateMembers(node.members);
      case 'TSArrayType':
        return createList(this.#deferType(node.elementType));
      case 'TSTupleType':
        return this.#evaluateTuple(node.elementTypes);
      case 'TSUnionType':
        return createUnion(node.types.map((part) => this.evaluateType(part)));
      case 'TSIntersectionType':
        return createIntersection(node.types.map((part) => this.evaluateType(part)));
      case 'TSIndexedAccessType': {
        const [object, index] = [this.evaluateType(node.objectType), this.evaluateType(node.indexType)];
        return findUnresolvedType([object, index]) ?? getIndexedType(object, index);
      }
      case 'TSMappedType':
        return this.#evaluateMappedType(node);
      case 'TSFunctionType':
        return this.#evaluateSignature(node);
      case 'TSTypeReference':
        return this.#evaluateReference({ path: getNamePath(node.typeName) }, node.typeArguments?.params);
      case 'TSInterfaceHeritage':
        return this.#evaluateReference({ path: getNamePath(node.expression) }, node.typeArguments?.params);
      case 'TSImportType':
        return this.#evaluateReference(
          { path: getNamePath(node.qualifier), specifier: node.source.value },
          node.typeArguments?.params,
        );
      case 'TSTypeQuery':
        return this.#evaluateTypeQuery(getNamePath(node.exprName));
      default:
        return undefined;
    }
  }

  #evaluateReference(
    reference: Omit<Reference, 'node'>,
    argumentNodes: readonly Node[] = [],
  ): Type | undefined {
    const resolution = resolveName(this.#scope, reference, 'type');
    const scalarType = getScalarType(resolution);
    if (scalarType) return { kind: 'leaf', annotation: { kind: 'scalar', type: scalarType } };
    const typeArguments = argumentNodes.map((node) => ({
      getType: this.#deferType(node),
      isSized: () => this.#isSized(node),
    }));
    switch (resolution.kind) {
      case 'declared':
        return createIntersection(
          resolution.declarations.map((each) => this.#evaluateDeclaration(each, typeArguments)),
        );
      case 'global':
        return evaluateGlobal(
          resolution.path.join('.').replace(/^globalThis\./, ''),
          typeArguments.map(({ getType }) => getType),
        );
      case 'missing':
        return { kind: 'unresolved', reason: resolution.reason };
      default:
        return OPAQUE;
    }
  }

  #evaluateDeclaration({ node, scope }: Declaration, typeArguments: readonly TypeArgument[]): Type {
    switch (node.type) {
      case 'TSTypeParameter':
      case 'TSMappedType':
        return this.#typeArguments.get(node)?.getType() ?? OPAQUE;
      case 'TSTypeAliasDeclaration':
        return this.#bindTypeParameters(
          enterScope(scope, node),
          node.typeParameters,
          typeArguments,
        ).evaluateType(node.typeAnnotation);
      case 'TSInterfaceDeclaration':
      case 'ClassDeclaration':
        return this.#bindTypeParameters(
          enterScope(scope, node),
          node.typeParameters,
          typeArguments,
        ).#evaluateInstanceType(node);
      default:
        return OPAQUE;
    }
  }

  /** Returns an evaluator for the inside of a declaration, with its `parameters` bound to `given` or their defaults. */
  #bindTypeParameters(
    scope: TypeScope,
    parameters: TSTypeParameterDeclaration | null | undefined,
    given: readonly TypeArgument[],
  ): TypeEvaluator {
    const typeArguments = new Map<Node, TypeArgument>();
    const evaluator = new TypeEvaluator(scope, typeArguments);
    for (const [index, parameter] of (parameters?.params ?? []).entries()) {
      // A default sees only the parameters before it.
      const earlier = new TypeEvaluator(scope, new Map(typeArguments));
      const fallback = parameter.default ?? undefined;
      typeArguments.set(
        parameter,
        given[index] ?? {
          getType: earlier.#deferType(fallback),
          isSized: () => fallback !== undefined && earlier.#isSized(fallback),
        },
      );
    }
    return evaluator;
  }

  #evaluateInstanceType(node: TSInterfaceDeclaration | Class): Type {
    const parents =
      node.type === 'TSInterfaceDeclaration'
        ? node.extends.map((parent) => this.evaluateType(parent))
        : this.#evaluateSuperclass(node);
    const parts = [...parents, this.#evaluateMembers(node.body.body)];
    // A member overrides an inherited one.
    return createIntersection(parts, (declarations) => declarations.at(-1)!);
  }

  #evaluateSuperclass({ superClass, superTypeArguments }: Class): Type[] {
    if (!superClass) return [];
    const path = getNamePath(superClass);
    const type = path.length > 0 ? this.#evaluateReference({ path }, superTypeArguments?.params) : undefined;
    return [type ?? this.#classifyUnsupportedType(superClass)];
  }

  /** Evaluates the body of an object type, an interface or a class. */
  #evaluateMembers(nodes: readonly Node[]): Type {
    const members = new Map<string, Member>();
    let getElementType: LazyType | undefined;
    let isOpen = false;
    const addMember = (
      key: Node,
      type: Node | undefined,
      initializer: Node | null,
      isOptional?: unknown,
    ): void =>
      void members.set(getNameText(key), {
        getType: this.#deferDeclaredType(type, initializer),
        isOptional: isOptional === true,
      });
    for (const node of nodes) {
      const isNamed =
        'key' in node &&
        'computed' in node &&
        !('static' in node && node.static) &&
        (node.key.type === 'Literal' || (node.key.type === 'Identifier' && !node.computed));
      if (isNamed && (node.type === 'TSPropertySignature' || node.type === 'PropertyDefinition')) {
        addMember(node.key, getAnnotationNode(node), 'value' in node ? node.value : null, node.optional);
      } else if (isNamed && node.type === 'TSMethodSignature' && node.kind === 'get') {
        addMember(node.key, node.returnType?.typeAnnotation, null);
      } else if (isNamed && node.type === 'MethodDefinition' && node.kind === 'get') {
        addMember(node.key, node.value.returnType?.typeAnnotation, node.value);
      } else {
        isOpen = true;
        if (node.type === 'TSIndexSignature') getElementType = this.#deferType(getAnnotationNode(node));
        for (const parameter of node.type === 'MethodDefinition' ? node.value.params : []) {
          if (parameter.type !== 'TSParameterProperty') continue;
          const target =
            parameter.parameter.type === 'AssignmentPattern' ? parameter.parameter.left : parameter.parameter;
          addMember(
            target,
            getAnnotationNode(target),
            parameter.parameter === target ? null : parameter,
            target.optional,
          );
        }
      }
    }
    return { kind: 'object', members, getElementType, isOpen };
  }

  #evaluateTuple(elements: readonly Node[]): Type | undefined {
    const members: Member[] = [];
    let getElementType: LazyType | undefined;
    for (const element of elements) {
      if (getElementType) return undefined;
      const operand =
        element.type === 'TSRestType' || element.type === 'TSOptionalType' ? element.typeAnnotation : element;
      const getType = this.#deferType(operand.type === 'TSNamedTupleMember' ? operand.elementType : operand);
      if (element.type !== 'TSRestType') {
        members.push({
          getType,
          isOptional:
            element.type === 'TSOptionalType' || (element.type === 'TSNamedTupleMember' && element.optional),
        });
        continue;
      }
      const rest = getType();
      if (!isStructured(rest)) return undefined;
      members.push(...rest.members.values());
      getElementType = rest.getElementType;
    }
    return {
      kind: 'tuple',
      members: new Map(members.map((member, index) => [String(index), member])),
      getElementType,
      isOpen: getElementType !== undefined || members.some(({ isOptional }) => isOptional),
    };
  }

  #evaluateMappedType(node: TSMappedType): Type | undefined {
    if (node.nameType) return undefined;
    const { constraint, optional } = node;
    const createValueType = (key: Type): LazyType => {
      const typeArguments = new Map(this.#typeArguments).set(node, {
        getType: () => key,
        isSized: () => false,
      });
      return new TypeEvaluator(enterScope(this.#scope, node), typeArguments).#deferType(
        node.typeAnnotation ?? undefined,
      );
    };
    // `[K in keyof T]` keeps the kind of `T`, and which of its members are optional.
    const source =
      constraint.type === 'TSTypeOperator' && constraint.operator === 'keyof'
        ? this.evaluateType(constraint.typeAnnotation)
        : undefined;
    if (source && !isStructured(source)) return findUnresolvedType([source]);
    const keyType = source ?? this.evaluateType(constraint);
    if (keyType.kind === 'unresolved') return keyType;
    const keys = source ? [...source.members.keys()] : getLiteralKeys(keyType);
    const members = (keys ?? []).map((key): [string, Member] => [
      key,
      {
        getType: createValueType({ kind: 'literal', value: key }),
        isOptional: optional ? optional !== '-' : (source?.members.get(key)?.isOptional ?? false),
      },
    ]);
    return {
      kind: source?.kind ?? 'object',
      members: new Map(members),
      getElementType: !keys || source?.getElementType ? createValueType(OPAQUE) : undefined,
      isOpen: source?.isOpen ?? !keys,
    };
  }

  #evaluateSignature(node: TSFunctionType | FunctionNode): Type {
    const inner = new TypeEvaluator(enterScope(this.#scope, node), this.#typeArguments);
    const elements = node.params.map((parameter) => {
      const typeAnnotation = getAnnotationNode(parameter) ?? { type: 'TSUnknownKeyword' };
      if (parameter.type === 'RestElement') return { type: 'TSRestType', typeAnnotation } as Node;
      const isOptional =
        parameter.type === 'AssignmentPattern' || ('optional' in parameter && parameter.optional);
      return (isOptional ? { type: 'TSOptionalType', typeAnnotation } : typeAnnotation) as Node;
    });
    return {
      kind: 'function',
      getParameterTypes: createLazyType(
        () => inner.#evaluateTuple(elements) ?? this.#classifyUnsupportedType(node),
      ),
      getReturnType: inner.#deferDeclaredType(
        node.returnType?.typeAnnotation,
        'body' in node ? node.body : null,
      ),
    };
  }

  /** Evaluates `typeof a` and `typeof a.b.c`, where `a` is a function or has an annotation. */
  #evaluateTypeQuery([name, ...properties]: readonly string[]): Type | undefined {
    const resolution = resolveName(this.#scope, { path: [name] }, 'value');
    if (resolution.kind !== 'declared') return undefined;
    const [{ node, scope }] = resolution.declarations;
    const pattern =
      node.type === 'VariableDeclarator' ? node.id : node.type === 'AssignmentPattern' ? node.left : node;
    const annotation = pattern.type === 'Identifier' ? getAnnotationNode(pattern) : undefined;
    const evaluator = new TypeEvaluator(scope);
    const value = node.type === 'VariableDeclarator' && node.id.type === 'Identifier' ? node.init : node;
    if (!annotation && properties.length === 0 && isFunctionNode(value))
      return evaluator.#evaluateSignature(value);
    return properties.reduce<Type | undefined>(
      (type, value) => type && getIndexedType(type, { kind: 'literal', value }),
      annotation && evaluator.evaluateType(annotation),
    );
  }
}

function isFunctionNode(node: Node | null): node is FunctionNode {
  return node !== null && 'params' in node && 'body' in node;
}

function findReturnedValues(node: Node): (Node | null)[] {
  if (node.type === 'ReturnStatement') return [node.argument];
  return isFunctionNode(node) ? [] : getChildNodes(node).flatMap(findReturnedValues);
}

/**
 * Whether `node`, an initializer, a getter or a function body, gives only the results of operators. TypeScript never
 * infers a scalar alias for those: `size * 2` is a `number` even if `size` is an `f32`.
 */
function isOperatorResult(node: Node | null): boolean {
  switch (node?.type) {
    case 'BinaryExpression':
    case 'UnaryExpression':
    case 'UpdateExpression':
    case 'Literal':
      return true;
    case 'ParenthesizedExpression':
      return isOperatorResult(node.expression);
    case 'ConditionalExpression':
      return isOperatorResult(node.consequent) && isOperatorResult(node.alternate);
    case 'FunctionExpression':
      return isOperatorResult(node.body);
    case 'BlockStatement':
      return findReturnedValues(node).every(isOperatorResult);
    default:
      return false;
  }
}

function evaluateLiteral(node: Node): Type {
  if (node.type === 'UnaryExpression' && node.argument.type === 'Literal') {
    return { kind: 'literal', value: -(node.argument.value as number) };
  }
  return node.type === 'Literal' ? { kind: 'literal', value: node.value as string } : OPAQUE;
}

function evaluateGlobal(name: string, typeArguments: readonly LazyType[]): Type | undefined {
  if (isArrayType(name)) return { kind: 'leaf', annotation: { kind: 'array', type: name } };
  const utility = UTILITY_TYPES.get(name);
  if (utility) return typeArguments.length >= utility.length ? utility(...typeArguments) : OPAQUE;
  if (COMPUTED_TYPES.has(name)) return undefined;
  if (isStandardGlobal(name.split('.')[0])) return OPAQUE;
  return { kind: 'unresolved', reason: `${name} is neither declared in its file nor imported into it` };
}
