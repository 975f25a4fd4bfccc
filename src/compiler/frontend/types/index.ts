// Resolves a type annotation to what it says about the numbers in a value.
import { isDeepStrictEqual } from 'node:util';
import type { Node } from 'oxc-parser';
import type { Annotation } from '../../../abi/manifest.js';
import { createCompileError, type SourceFile } from '../../source.js';
import { TypeEvaluator } from './evaluator.js';
import {
  createLazyType,
  createUnion,
  getUnionMembers,
  isStructured,
  mergeMembers,
  removeNullishTypes,
  type Member,
  type StructuredType,
  type Type,
} from './model.js';
import { createModuleScopes, findScope, type ModuleScopes } from './scopes.js';

/** Returns the annotation for a type that cannot be resolved because of `reason`. */
type UnresolvedHandler = (reason: string) => Annotation;

const UNKNOWN: Annotation = { kind: 'unknown' };

const scopesByFile = new WeakMap<SourceFile, ModuleScopes>();
const annotationsByNode = new WeakMap<Node, Annotation>();

/**
 * Returns the annotation that the type `node` in `file` denotes. A type that cannot be resolved is `unknown` with a
 * `createError`, to be thrown if a number is given that type.
 *
 * Nested fields and `each` are getters, so that a recursive type is finite. Code that walks an annotation must
 * therefore follow a value, or limit its depth.
 */
export function resolveAnnotation(file: SourceFile, node: Node): Annotation {
  return annotationsByNode.getOrInsertComputed(node, () => {
    const { imports, typeModules } = file.module;
    const scopes = scopesByFile.getOrInsertComputed(file, () =>
      createModuleScopes(file.program, imports ?? {}, typeModules ?? []),
    );
    return toAnnotation(new TypeEvaluator(findScope(scopes.root, node)).evaluateType(node), (reason) => {
      // A version 1 record has no imported types, and was built to run with each value's own type.
      if (!imports) return UNKNOWN;
      const createError = (): Error =>
        createCompileError(
          {
            file,
            offset: node.start,
            function: file.findEnclosingFunctionName(node) ?? 'anonymous',
            caller: undefined,
          },
          `The type ${file.getNodeText(node)}, or the type of a field in it, cannot be resolved: ${reason}.`,
          'The compiler needs it to choose the width of each number. Import the type from its file, or write it out.',
        );
      const annotation = { kind: 'unknown', createError } as const;
      return Object.assign(annotation, { each: annotation });
    });
  });
}

function toAnnotation(type: Type, onUnresolved: UnresolvedHandler): Annotation {
  if (isStructured(type)) return toStructuredAnnotation(type, onUnresolved);
  switch (type.kind) {
    case 'leaf':
      return type.annotation;
    case 'union':
      return toUnionAnnotation(type, onUnresolved);
    case 'unresolved':
      return onUnresolved(type.reason);
    default:
      return UNKNOWN;
  }
}

function toUnionAnnotation(union: Type, onUnresolved: UnresolvedHandler): Annotation {
  const types = getUnionMembers(union);
  if (types.some(({ kind }) => kind === 'nullish')) {
    return { kind: 'optional', type: toAnnotation(removeNullishTypes(union), onUnresolved) };
  }

  if (types.length > 0 && types.every(isStructured)) return toAnnotation(joinStructures(types), onUnresolved);
  // `f32 | 0` is f32. In a union of different types, each value keeps its own.
  const leaf = types.find((type) => type.kind === 'leaf');
  const isSameAsLeaf = (type: Type): boolean =>
    type.kind === 'literal'
      ? typeof type.value === getTypeofName(leaf!.annotation)
      : isDeepStrictEqual(type, leaf);
  return leaf && types.every(isSameAsLeaf) ? leaf.annotation : UNKNOWN;
}

function getTypeofName(annotation: Annotation): string {
  if (annotation.kind !== 'scalar') return annotation.kind;
  if (annotation.type === 'bool') return 'boolean';
  return annotation.type === 'i64' || annotation.type === 'u64' ? 'bigint' : 'number';
}

/** Returns one open type with the members of all `alternatives`. A member that some of them lack is optional. */
function joinStructures(alternatives: readonly StructuredType[]): Type {
  const { kind } = alternatives[0];
  const joinMembers = (declarations: Member[]): Member => ({
    getType: createLazyType(() => createUnion(declarations.map(({ getType }) => getType()))),
    isOptional:
      declarations.length < alternatives.length || declarations.some(({ isOptional }) => isOptional),
  });
  const elementTypes = alternatives.flatMap(({ getElementType }) => getElementType ?? []);
  if (alternatives.some((each) => (each.kind === 'object') !== (kind === 'object')))
    return { kind: 'opaque' };
  return {
    kind: alternatives.some((each) => each.kind === 'tuple') ? 'tuple' : kind,
    members: mergeMembers(alternatives, joinMembers),
    getElementType:
      elementTypes.length > 0
        ? createLazyType(() => createUnion(elementTypes.map((getType) => getType())))
        : undefined,
    isOpen: true,
  };
}

function toStructuredAnnotation(
  { kind, members, getElementType, isOpen }: StructuredType,
  onUnresolved: UnresolvedHandler,
): Annotation {
  const defineMember = (target: object, name: string, { getType, isOptional }: Member): void => {
    const convertMember = (): Annotation => {
      const type = toAnnotation(getType(), onUnresolved);
      return isOptional && type.kind !== 'optional' ? { kind: 'optional', type } : type;
    };
    let annotation: Annotation | undefined;
    // Each launch reads the fields of its arguments, so the common case is a data property.
    const descriptor =
      getType().kind === 'leaf'
        ? { value: convertMember() }
        : { get: () => (annotation ??= convertMember()) };
    Object.defineProperty(target, name, { ...descriptor, enumerable: true });
  };
  const fields = {};
  for (const [name, member] of members) defineMember(fields, name, member);
  const annotation: Annotation = kind === 'list' ? { kind: 'unknown' } : { kind, fields, isOpen };
  if (getElementType) defineMember(annotation, 'each', { getType: getElementType, isOptional: false });
  return annotation;
}
