// Generates type aliases, interfaces and type parameters that shadow each other, and values that they annotate.
import { createInnerContext, type Context, type FloatType } from './context.js';
import { generateExpression } from './expressions.js';
import type { BodyGenerator } from './loops.js';
import { ROUNDING_MARKER } from './markers.js';
import { declareAndObserve } from './outputs.js';

/** There are few names, so that most declarations shadow another one. */
const TYPE_NAMES = ['Real', 'Scalar'];

/**
 * Declares type names in the scope of `context`. The lines must start that scope, because type declarations are
 * hoisted. `Box` refers to an alias as it is in this scope, whatever shadows that alias where `Box` is used.
 */
export function generateTypeDeclarations({ choose, types }: Context): string[] {
  const names = choose
    .shuffleElements(TYPE_NAMES)
    .slice(0, types.size === 0 ? undefined : choose.drawInteger(1, 2));
  const lines = names.map((name, index) => {
    const target = index > 0 && choose.drawBoolean(0.4) ? names[0] : choose.pickWord('f32 f64');
    types.set(name, types.get(target) ?? (target as FloatType));
    return `type ${name} = ${target};`;
  });
  if (types.has('Box') && choose.drawBoolean(0.6)) return lines;
  const target = choose.pickElement(TYPE_NAMES);
  types.set('Box', types.get(target)!);
  return [
    ...lines,
    choose.pickElement([`interface Box { value: ${target} }`, `type Box = { value: ${target} };`]),
  ];
}

/** Declares a value whose precision depends on how a type name is resolved. */
export function generateAnnotatedValue(context: Context): string[] {
  const { choose, createName, types } = context;
  const [name, helper, alias] = [createName('v'), createName('convert'), choose.pickElement(TYPE_NAMES)];
  // A multiple of 0.1 is seldom an f32, so rounding it changes it.
  const value = `(f64(${generateExpression(context, choose.pickElement(['number', 'integer']), 1)}) * 0.1)`;
  const declareValue = (
    type: FloatType | undefined,
    toLine: (value: string) => string,
    accessor = '',
  ): string[] => [
    toLine(type === 'f32' ? `${ROUNDING_MARKER}${value}` : value),
    ...declareAndObserve(context, { name: `${name}${accessor}`, type: type === 'f32' ? 'f32' : 'number' }),
  ];
  const declareCall = (type: FloatType | undefined, definition: string): string[] => [
    definition,
    ...declareValue(type, (argument) => `const ${name} = ${helper}(${argument});`),
  ];
  const type = types.get(alias);
  return choose.pickElement([
    () => declareValue(type, (initializer) => `const ${name}: ${alias} = ${initializer};`),
    () => declareValue(type, (element) => `const ${name}: ${alias}[] = [${element}];`, '[0]'),
    () => declareValue(types.get('Box'), (field) => `const ${name}: Box = { value: ${field} };`, '.value'),
    () => declareCall(type, `const ${helper} = (a: ${alias}) => a;`),
    () => declareCall(type, `function ${helper}(a): ${alias} { return a; }`),
    // A type parameter takes the type of the argument, so it converts nothing.
    () => declareCall('f64', `const ${helper} = <${alias},>(a: ${alias}): ${alias} => a;`),
    () =>
      declareCall(
        'f64',
        `function ${helper}<${alias} extends number>(a: ${alias}) { const b: ${alias} = a; return b; }`,
      ),
  ])();
}

/** Returns a block that shadows type names, uses them, and continues with `generateBody`. */
export function generateTypeScope(outer: Context, generateBody: BodyGenerator): string[] {
  const context = createInnerContext(outer);
  return [
    '{',
    ...generateTypeDeclarations(context),
    ...generateAnnotatedValue(context),
    ...generateBody(context),
    '}',
  ];
}
