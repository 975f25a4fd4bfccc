// The part of TypeScript's type system that decides the width of a number, and the operations on it.
import type { Annotation } from '../../../abi/manifest.js';

/** Members are evaluated on demand, so that a recursive type is finite. */
export type LazyType = () => Type;

export interface Member {
  readonly getType: LazyType;
  readonly isOptional: boolean;
}

/** An object, a tuple or a list. `getElementType` is the type of any key that `members` lacks. */
export interface StructuredType {
  readonly kind: 'object' | 'tuple' | 'list';
  readonly members: ReadonlyMap<string, Member>;
  readonly getElementType?: LazyType;
  /** Whether a value may have properties that `members` lacks. */
  readonly isOpen: boolean;
}

export type Type =
  | StructuredType
  | { readonly kind: 'leaf'; readonly annotation: Annotation }
  | { readonly kind: 'literal'; readonly value: string | number | bigint | boolean }
  /** With no members, it is `never`. */
  | { readonly kind: 'union'; readonly types: readonly Type[] }
  | { readonly kind: 'function'; readonly getParameterTypes: LazyType; readonly getReturnType: LazyType }
  /** `null` or `undefined`. */
  | { readonly kind: 'nullish' }
  /** A type that says nothing about the width of any number in it, such as `unknown` or a type parameter. */
  | { readonly kind: 'opaque' }
  /** A type that may name a width, but cannot be evaluated. `reason` completes "cannot be resolved: ". */
  | { readonly kind: 'unresolved'; readonly reason: string };

export const OPAQUE: Type = { kind: 'opaque' };

export function createLazyType(evaluate: LazyType): LazyType {
  let type: Type | undefined;
  return () => (type ??= evaluate());
}

export function isStructured(type: Type): type is StructuredType {
  return 'members' in type;
}

export function createList(getElementType: LazyType): StructuredType {
  return { kind: 'list', members: new Map(), getElementType, isOpen: true };
}

export function getUnionMembers(type: Type): readonly Type[] {
  return type.kind === 'union' ? type.types : [type];
}

export function findUnresolvedType(types: readonly Type[]): Type | undefined {
  return types.find(({ kind }) => kind === 'unresolved');
}

export function createUnion(parts: readonly Type[]): Type {
  const types = [...new Set(parts.flatMap(getUnionMembers))];
  return findUnresolvedType(types) ?? (types.length === 1 ? types[0] : { kind: 'union', types });
}

export function removeNullishTypes(type: Type): Type {
  return createUnion(getUnionMembers(type).filter(({ kind }) => kind !== 'nullish'));
}

/** Returns the members of all `parts`, each with `combineMembers` of its declarations. */
export function mergeMembers(
  parts: readonly StructuredType[],
  combineMembers: (declarations: Member[]) => Member,
): Map<string, Member> {
  const groups = Map.groupBy(
    parts.flatMap(({ members }) => [...members]),
    ([name]) => name,
  );
  return new Map(
    [...groups].map(([name, entries]) => [name, combineMembers(entries.map(([, member]) => member))]),
  );
}

function intersectMembers(declarations: Member[]): Member {
  if (declarations.length === 1) return declarations[0];
  return {
    getType: createLazyType(() => createIntersection(declarations.map(({ getType }) => getType()))),
    isOptional: declarations.every(({ isOptional }) => isOptional),
  };
}

/** Returns the intersection of `parts`. With a scalar among them, it is a branded scalar. */
export function createIntersection(parts: readonly Type[], combineMembers = intersectMembers): Type {
  if (parts.length === 1) return parts[0];
  const unionIndex = parts.findIndex(({ kind }) => kind === 'union');
  if (unionIndex >= 0) {
    const alternatives = getUnionMembers(parts[unionIndex]);
    return createUnion(
      alternatives.map((type) => createIntersection(parts.with(unionIndex, type), combineMembers)),
    );
  }
  const primitive =
    parts.find(({ kind }) => kind === 'nullish') ??
    parts.find((part) => part.kind === 'leaf' && 'type' in part.annotation) ??
    findUnresolvedType(parts) ??
    parts.find(({ kind }) => kind === 'literal' || kind === 'leaf');
  if (primitive) return primitive;
  const structures = parts.filter(isStructured);
  if (structures.length === 0) return OPAQUE;
  return (
    structures.find(({ kind }) => kind !== 'object') ?? {
      kind: 'object',
      members: mergeMembers(structures, combineMembers),
      getElementType: structures.findLast(({ getElementType }) => getElementType)?.getElementType,
      isOpen: structures.length < parts.length || structures.some(({ isOpen }) => isOpen),
    }
  );
}

/** Returns the property names that `keys` lists, or undefined unless all of its members are literals. */
export function getLiteralKeys(keys: Type): string[] | undefined {
  const types = getUnionMembers(keys);
  return types.every((type) => type.kind === 'literal') ? types.map(({ value }) => String(value)) : undefined;
}

/** Evaluates `keyof type`. Returns undefined if the keys are not all known. */
export function getKeyType(type: Type): Type | undefined {
  if (type.kind !== 'object' || type.isOpen) return undefined;
  return createUnion([...type.members.keys()].map((value) => ({ kind: 'literal', value })));
}

/** Evaluates `type[index]`. Returns undefined if a property is not known. */
export function getIndexedType(type: Type, index: Type): Type | undefined {
  const isNumeric = index.kind === 'leaf' && index.annotation.kind === 'number';
  const results = getUnionMembers(type).flatMap((part) => {
    if (!isStructured(part)) return [undefined];
    const keys = getLiteralKeys(index);
    if (keys) return keys.map((key) => getMemberType(part.members.get(key)) ?? part.getElementType?.());
    if (!isNumeric || part.kind === 'object') return [part.getElementType?.()];
    return [
      ...part.members.values().map(getMemberType),
      ...(part.getElementType ? [part.getElementType()] : []),
    ];
  });
  return results.every((result) => result !== undefined) ? createUnion(results) : undefined;
}

function getMemberType(member: Member | undefined): Type | undefined {
  return member?.isOptional ? createUnion([member.getType(), { kind: 'nullish' }]) : member?.getType();
}

/** Applies `mapMember` to each member of `type`, or of each alternative of a union. Undefined removes a member. */
export function mapMembers(
  type: Type,
  mapMember: (member: Member, name: string) => Member | undefined,
): Type {
  if (type.kind === 'union') return createUnion(type.types.map((part) => mapMembers(part, mapMember)));
  if (!isStructured(type)) return type;
  const members = [...type.members].flatMap(([name, member]) => {
    const mapped = mapMember(member, name);
    return mapped ? [[name, mapped] as const] : [];
  });
  return { ...type, members: new Map(members) };
}

export function setOptionalModifier(member: Member, isOptional: boolean): Member {
  return { ...member, isOptional };
}
