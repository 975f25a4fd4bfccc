// Finds the variables that syntax declares and uses, to decide whether closures of different paths are equivalent.
import { visitorKeys, type Node } from 'oxc-parser';
import type { FunctionSource } from '../../../abi/device-function.js';
import { SourceFile, type FunctionNode } from '../../source.js';
import type { AbstractValue, Closure } from './abstract-values.js';

const freeNamesCache = new WeakMap<FunctionNode, readonly string[]>();

/** Returns the identifiers that the binding pattern `pattern` declares. */
export function getDeclaredIdentifiers(pattern: Node | null): (Node & { name: string })[] {
  switch (pattern?.type) {
    case 'Identifier':
      return [pattern];
    case 'ObjectPattern':
      return pattern.properties.flatMap(getDeclaredIdentifiers);
    case 'ArrayPattern':
      return pattern.elements.flatMap(getDeclaredIdentifiers);
    case 'Property':
      return getDeclaredIdentifiers(pattern.value);
    case 'AssignmentPattern':
      return getDeclaredIdentifiers(pattern.left);
    case 'RestElement':
      return getDeclaredIdentifiers(pattern.argument);
    default:
      return [];
  }
}

/** Returns the names that `node` declares for its children: parameters, `this`, or a block's variables. */
function getDeclaredNames(node: Node): string[] {
  const getNames = (patterns: Node[]): string[] =>
    patterns.flatMap(getDeclaredIdentifiers).map(({ name }) => name);
  if (node.type === 'ArrowFunctionExpression') return getNames(node.params);
  if (node.type === 'FunctionExpression' || node.type === 'FunctionDeclaration')
    return ['this', ...getNames(node.params)];
  if (node.type !== 'BlockStatement') return [];
  return node.body.flatMap((statement) =>
    statement.type === 'VariableDeclaration' ? getNames(statement.declarations.map(({ id }) => id)) : [],
  );
}

/** Returns a superset of the outer variables, `this` included, that `node` refers to. */
function findFreeNames(node: Node): string[] {
  if (node.type === 'Identifier') return [node.name];
  if (node.type === 'ThisExpression' || node.type === 'Super') return ['this'];
  const isComputed = 'computed' in node && node.computed;
  const declared = getDeclaredNames(node);
  return visitorKeys[node.type]
    .filter((key) => isComputed || (key !== 'key' && key !== 'property'))
    .flatMap((key) => Reflect.get(node, key) as Node | null | (Node | null)[])
    .flatMap((createChild) => (createChild ? findFreeNames(createChild) : []))
    .filter((name) => !declared.includes(name));
}

function getFreeNames(node: FunctionNode): readonly string[] {
  return freeNamesCache.getOrInsertComputed(node, () => [...new Set(findFreeNames(node))]);
}

/** Returns a superset of the names that the function with the record `source` captures. */
export function listFreeNames({ module, start }: FunctionSource): readonly string[] {
  return getFreeNames(SourceFile.fromModule(module).functions.get(start)!);
}

/**
 * Whether `values` are closures of one function whose free variables are the same bindings, all created before
 * `creationLimit`. Any one of them can then be called in place of the others.
 */
export function areEquivalentClosures(
  values: readonly AbstractValue[],
  creationLimit: number,
): values is Closure[] {
  const [first] = values;
  if (first.kind !== 'closure') return false;
  const names = getFreeNames(first.node);
  return values.every(
    (value) =>
      value.kind === 'closure' &&
      value.node === first.node &&
      value.scope.source === first.scope.source &&
      names.every((name) => {
        const binding = value.scope.findBinding(name);
        return (
          binding === first.scope.findBinding(name) && (!binding || binding.creationIndex < creationLimit)
        );
      }),
  );
}
