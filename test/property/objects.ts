// Generates objects: arguments, literals, spreads, optional fields, destructuring and enumeration of keys.
import type { Choices } from './choices.js';
import type { Context, Field, ObjectVariable, Variable } from './context.js';
import { generateCondition, generateExpression } from './expressions.js';
import { REJECTION_MARKER } from './markers.js';
import { declareAndObserve } from './outputs.js';
import { generateFloat, generateInteger, type Type } from './values.js';

/** A key has the same type in every object, so that any two objects can be spread into one. */
const FIELD_TYPES: Readonly<Record<string, Type>> = {
  width: 'integer',
  depth: 'integer',
  rate: 'number',
  gain: 'number',
  mass: 'f32',
  isOpen: 'boolean',
  total: 'bigint',
};
export const FIELD_KEYS = Object.keys(FIELD_TYPES);
const ANNOTATIONS = { integer: 'i32', number: 'number', f32: 'f32', bigint: 'i64', boolean: 'boolean' };

export interface ObjectArgument {
  readonly variable: ObjectVariable;
  readonly value: object;
  readonly annotation: string;
  /** The module-level declarations that `annotation` refers to. */
  readonly declarations: readonly string[];
}

function pickKeys(choose: Choices, min: number, max: number): string[] {
  return choose.shuffleElements(FIELD_KEYS).slice(0, choose.drawInteger(min, max));
}

function generateFieldValue(choose: Choices, type: Type): unknown {
  if (type === 'boolean') return choose.drawBoolean(0.5);
  if (type === 'number') return generateFloat(choose, 0);
  if (type === 'f32') return Math.fround(generateFloat(choose, 0));
  return type === 'bigint' ? BigInt(generateInteger(choose, 0)) : generateInteger(choose, 0);
}

/** Returns an object type with `members`, written inline or as one of the kinds of declaration of `name`. */
function generateObjectType(
  choose: Choices,
  name: string,
  members: string[],
): [annotation: string, ...declarations: string[]] {
  const split = choose.drawInteger(0, members.length);
  const [all, first, second] = [members, members.slice(0, split), members.slice(split)].map(
    (list) => `{ ${list.join('; ')} }`,
  );
  return choose.pickElement<[string, ...string[]]>([
    [all],
    [name, `type ${name} = ${all};`],
    [name, `interface ${name} ${first}`, `interface ${name} ${second}`],
    [name, `interface ${name}Base ${first}`, `interface ${name} extends ${name}Base ${second}`],
    [`${name} & ${second}`, `type ${name} = ${first};`],
  ]);
}

/**
 * Returns a kernel argument whose keys are in another order than its type's. It may have undeclared fields,
 * inherited getters, and optional fields that are present, missing or `undefined`.
 */
export function generateObjectArgument({ choose, createName }: Context): ObjectArgument {
  const prototype = {};
  const entries: [string, unknown][] = [];
  const members: string[] = [];
  const fields = pickKeys(choose, 2, 5).map((key): Field => {
    const type = FIELD_TYPES[key];
    const value = generateFieldValue(choose, type);
    const kind = choose.pickWord(
      'required required required optional missing missing undefined undeclared getter',
    );
    const isOptional = ['optional', 'missing', 'undefined'].includes(kind);
    const isOwn = kind !== 'missing' && kind !== 'getter';
    if (isOwn) entries.push([key, kind === 'undefined' ? undefined : value]);
    if (kind === 'getter') Object.defineProperty(prototype, key, { get: () => value });
    if (kind !== 'undeclared') members.push(`${key}${isOptional ? '?' : ''}: ${ANNOTATIONS[type]}`);
    return { key, type, isOptional, isOwn, isDeclared: kind !== 'undeclared' };
  });
  const value = Object.fromEntries(choose.shuffleElements(entries));
  if (Object.getOwnPropertyNames(prototype).length > 0) Object.setPrototypeOf(value, prototype);
  const [annotation, ...declarations] = generateObjectType(choose, createName('Options'), members);
  return { variable: { name: createName('options'), fields }, value, annotation, declarations };
}

/** Returns the readable fields of an object as variables. An optional field is read with a default. */
export function getFieldVariables(
  context: Context,
  { name, fields }: ObjectVariable,
  isMutable = false,
): Variable[] {
  const constants = { ...context, variables: [], counters: [], arrays: [], helpers: [] };
  return fields
    .filter(({ isDeclared }) => isDeclared)
    .map(({ key, type, isOptional }) =>
      isOptional
        ? { name: `(${name}.${key} ?? ${generateExpression(constants, type, 0)})`, type }
        : { name: `${name}.${key}`, type, isMutable },
    );
}

/** Declares an object literal of spreads and fields in any order, so that later parts override earlier ones. */
function generateObjectLiteral(context: Context): string[] {
  const { choose, objects } = context;
  const fields = new Map<string, Field>();
  const generateSpread = (source: ObjectVariable): string => {
    for (const field of source.fields) {
      const isAbsent = field.isOptional && !fields.has(field.key);
      if (field.isOwn || isAbsent) fields.set(field.key, field);
    }
    return `...${source.name}`;
  };
  const generateProperty = (key: string): string => {
    const [type, isOptional] = [FIELD_TYPES[key], choose.drawBoolean(0.2)];
    const value = generateExpression(context, type, 1);
    fields.set(key, { key, type, isOptional, isOwn: true, isDeclared: true });
    return `${key}: ${isOptional ? `${generateCondition(context, 1)} ? ${value} : undefined` : value}`;
  };
  const parts = choose
    .shuffleElements([
      ...pickKeys(choose, 1, 4).map((key) => () => generateProperty(key)),
      ...choose.generateList(
        0,
        Math.min(2, objects.length),
        () => () => generateSpread(choose.pickElement(objects)),
      ),
      // JavaScript enumerates integer keys first, in ascending order.
      ...(choose.drawBoolean(0.1)
        ? [() => `${choose.drawInteger(0, 12)}: ${generateExpression(context, 'integer', 0)}`]
        : []),
    ])
    .map((generatePart) => generatePart());
  const object = { name: context.createName('object'), fields: [...fields.values()] };
  objects.push(object);
  return [
    `const ${object.name} = { ${parts.join(', ')} };`,
    ...declareAndObserve(context, ...getFieldVariables(context, object, true)),
  ];
}

/** Destructures `source` with renamed fields, defaults and a rest element. */
function generateObjectPattern(context: Context, source: ObjectVariable): string[] {
  const { choose, createName } = context;
  const taken = choose.shuffleElements(source.fields.filter(({ isDeclared }) => isDeclared)).slice(0, 2);
  const variables = taken.map(({ type }) => ({ name: createName('v'), type, isMutable: true }));
  const parts = taken.map(({ key, type, isOptional }, index) => {
    const hasDefault = isOptional || choose.drawBoolean(0.3);
    return `${key}: ${variables[index].name}${hasDefault ? ` = ${generateExpression(context, type, 1)}` : ''}`;
  });
  if (choose.drawBoolean(0.5)) {
    const fields = source.fields.filter(
      (field) => (field.isOwn || field.isOptional) && !taken.includes(field),
    );
    const rest = { name: createName('rest'), fields };
    context.objects.push(rest);
    parts.push(`...${rest.name}`);
  }
  return [`let { ${parts.join(', ')} } = ${source.name};`, ...declareAndObserve(context, ...variables)];
}

/** Declares a hash that depends on the keys or values of the expression `object`, and on their order. */
function generateEnumeration(
  context: Context,
  object: string,
  keyTerm = 'key.charCodeAt(0)',
  comment = '',
): string[] {
  const name = context.createName('hash');
  const valueTerm = '(value === undefined ? 7 : f64(Number(value)))';
  const initializer = context.choose.pickElement([
    `Object.keys(${object}).length`,
    `Object.keys(${object}).reduce((hash, key) => hash * 1.5 + ${keyTerm}, f64(1))`,
    `Object.values(${object}).reduce((hash, value) => hash * 1.5 + ${valueTerm}, f64(1))`,
    `Object.entries(${object}).reduce((hash, [key, value]) => hash * 1.5 + ${keyTerm} * ${valueTerm}, f64(1))`,
  ]);
  return [
    `const ${name} = ${initializer};${comment}`,
    ...declareAndObserve(context, { name, type: 'number' }),
  ];
}

/** Enumerates a run-time choice between two objects with the same keys, possibly in different orders. */
function generateJoinedEnumeration(context: Context): string[] {
  const { choose } = context;
  const hasMixedTypes = choose.drawBoolean(0.3);
  const keys = hasMixedTypes
    ? pickKeys(choose, 2, 2)
    : choose.pickElement([
        ['width', 'depth'],
        ['rate', 'gain'],
      ]);
  const isReordered = choose.drawBoolean(0.6);
  const [first, second] = [keys, isReordered ? keys.toReversed() : keys].map(
    (order) =>
      `{ ${order.map((key) => `${key}: ${generateExpression(context, FIELD_TYPES[key], 0)}`).join(', ')} }`,
  );
  const object = `${generateCondition(context)} ? ${first} : ${second}`;
  // A string that is chosen at run time can only be compared.
  const keyTerm = `(key === '${keys[0]}' ? 3 : 5)`;
  // An element of the enumeration cannot have a type that depends on the path.
  return generateEnumeration(
    context,
    object,
    keyTerm,
    isReordered && hasMixedTypes ? ` ${REJECTION_MARKER}` : '',
  );
}

/** Declares an object that is absent on some paths, and reads it by optional chaining. */
function generateOptionalObject(context: Context): string[] {
  const { choose } = context;
  const [name, [key]] = [context.createName('optional'), pickKeys(choose, 1, 1)];
  const type = FIELD_TYPES[key];
  const literal = `{ ${key}: ${generateExpression(context, type, 1)} }`;
  const declaration = `const ${name} = ${generateCondition(context)} ? ${literal} : ${choose.pickWord('undefined null')};`;
  return [
    declaration,
    ...declareAndObserve(context, {
      name: `(${name}?.${key} ?? ${generateExpression(context, type, 0)})`,
      type,
    }),
  ];
}

export function generateObjectStatement(context: Context): string[] {
  const { choose, objects } = context;
  return choose.pickWeightedOption([
    [5, () => generateObjectLiteral(context)],
    [objects.length > 0 && 2, () => generateObjectPattern(context, choose.pickElement(objects))],
    [objects.length > 0 && 4, () => generateEnumeration(context, choose.pickElement(objects).name)],
    [0.6, () => generateJoinedEnumeration(context)],
    [1, () => generateOptionalObject(context)],
  ]);
}
