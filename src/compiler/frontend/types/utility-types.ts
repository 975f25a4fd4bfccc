// The generic types of TypeScript's standard library that can pass a scalar type through.
import {
  createList,
  createUnion,
  getLiteralKeys,
  getUnionMembers,
  isStructured,
  mapMembers,
  removeNullishTypes,
  setOptionalModifier,
  type LazyType,
  type Type,
} from './model.js';

/** Returns undefined if it cannot be evaluated for these type arguments. */
type UtilityType = (...typeArguments: LazyType[]) => Type | undefined;

function toFunctionType(type: Type): (Type & { kind: 'function' }) | undefined {
  return type.kind === 'function' ? type : undefined;
}

function pickMembers(type: Type, keyType: Type): Type | undefined {
  const keys = getLiteralKeys(keyType);
  if (!keys || !getUnionMembers(type).every(isStructured)) return undefined;
  return mapMembers(type, (member, name) => (keys.includes(name) ? member : undefined));
}

function omitMembers(type: Type, keyType: Type): Type | undefined {
  const keys = getLiteralKeys(keyType);
  return keys && mapMembers(type, (member, name) => (keys.includes(name) ? undefined : member));
}

function createRecord(keyType: Type, getType: LazyType): Type {
  const keys = getLiteralKeys(keyType);
  const members = new Map(keys?.map((key) => [key, { getType, isOptional: false }]));
  return { kind: 'object', members, getElementType: keys ? undefined : getType, isOpen: !keys };
}

/** Evaluates `Extract` if `keepsMatches`, and otherwise `Exclude`, for a `filter` of literals or nullish types. */
function filterUnion(type: Type, filter: Type, keepsMatches: boolean): Type | undefined {
  const keys = getLiteralKeys(removeNullishTypes(filter));
  if (!keys || type.kind === 'opaque') return undefined;
  const hasNullish = getUnionMembers(filter).some(({ kind }) => kind === 'nullish');
  const isMatch = (part: Type): boolean =>
    part.kind === 'literal' ? keys.includes(String(part.value)) : part.kind === 'nullish' && hasNullish;
  return createUnion(getUnionMembers(type).filter((part) => isMatch(part) === keepsMatches));
}

export const UTILITY_TYPES: ReadonlyMap<string, UtilityType> = new Map<string, UtilityType>([
  ['Readonly', (getType) => getType()],
  ['NoInfer', (getType) => getType()],
  ['NonNullable', (getType) => removeNullishTypes(getType())],
  ['Partial', (getType) => mapMembers(getType(), (member) => setOptionalModifier(member, true))],
  ['Required', (getType) => mapMembers(getType(), (member) => setOptionalModifier(member, false))],
  ['Pick', (getType, getKeys) => pickMembers(getType(), getKeys())],
  ['Omit', (getType, getKeys) => omitMembers(getType(), getKeys())],
  ['Record', (getKeys, getType) => createRecord(getKeys(), getType)],
  ['Exclude', (getType, getFilter) => filterUnion(getType(), getFilter(), false)],
  ['Extract', (getType, getFilter) => filterUnion(getType(), getFilter(), true)],
  ['Parameters', (getType) => toFunctionType(getType())?.getParameterTypes()],
  ['ReturnType', (getType) => toFunctionType(getType())?.getReturnType()],
  ['Array', createList],
  ['ReadonlyArray', createList],
  ['ArrayLike', createList],
  ['Iterable', createList],
]);

/** Standard types that compute a type from their arguments, and are not evaluated. */
export const COMPUTED_TYPES: ReadonlySet<string> = new Set([
  'Awaited',
  'ConstructorParameters',
  'InstanceType',
  'OmitThisParameter',

  'ThisParameterType',
]);

/** The standard types and namespaces that have no global variable of the same name. */
const TYPE_ONLY_GLOBAL =
  /^(?:(?:Async)?(?:Generator|GeneratorFunction|Iterable|Disposable)|\w*Iterator(?:Object|Result)?|Readonly(?:Map|Set)|\w+(?:Constructor|Like)|ArrayBufferView|BufferSource|(?:Callable|Newable)Function|Property(?:Key|Descriptor)|RegExp\w+Array|TemplateStringsArray|(?:Upp|Low)ercase|(?:C|Unc)apitalize|ThisType|NodeJS|const)$/;

/** Whether `name` is declared by the standard library or by Node. Another global comes from a file that is not imported. */
export function isStandardGlobal(name: string): boolean {
  return (
    name in globalThis || UTILITY_TYPES.has(name) || COMPUTED_TYPES.has(name) || TYPE_ONLY_GLOBAL.test(name)
  );
}
