// Recognizes Warpstep's scalar aliases, and finds out whether a type that cannot be evaluated depends on one.
import type { Node } from 'oxc-parser';
import type { ScalarType } from '../../../abi/scalars.js';
import { findTypeReferences } from '../../../abi/type-syntax.js';
import { enterScope, findScope, resolveName, type Resolution, type TypeScope } from './scopes.js';
import { isStandardGlobal } from './utility-types.js';

const SCALAR_NAMES: ReadonlySet<string | undefined> = new Set(['i32', 'u32', 'i64', 'u64', 'f32', 'f64']);

/** To TypeScript, `f32` is `number`. So the name decides, unless it is declared as some other type. */
export function getScalarType(resolution: Resolution): ScalarType | undefined {
  const name =
    resolution.kind === 'declared'
      ? getPrimitiveAliasName(resolution.declarations[0].node)
      : resolution.path.at(-1);
  return SCALAR_NAMES.has(name) ? (name as ScalarType) : undefined;
}

function getPrimitiveAliasName(node: Node): string | undefined {
  if (node.type !== 'TSTypeAliasDeclaration') return undefined;
  const { type } = node.typeAnnotation;
  return type === 'TSNumberKeyword' || type === 'TSBigIntKeyword' ? node.id.name : undefined;
}

/**
 * Whether the type `node` in `scope` depends on a scalar alias other than `f64`, or on a declaration that is not
 * available. `isTypeArgumentSized` answers the same question for a type parameter.
 */
export function mayNameScalarType(
  node: Node,
  scope: TypeScope,
  isTypeArgumentSized: (parameter: Node) => boolean,
): boolean {
  const pending = new Map([[node, scope]]);
  for (const [root, outer] of pending) {
    for (const reference of findTypeReferences(root, { includesMethods: true })) {
      const inner = reference.node === root ? outer : findScope(enterScope(outer, root), reference.node);
      const resolutions = (['type', 'value'] as const).map((meaning) =>
        resolveName(inner, reference, meaning),
      );
      if (resolutions.some((each) => (getScalarType(each) ?? 'f64') !== 'f64')) return true;
      if (resolutions.every(isUnavailable)) return true;
      for (const declaration of resolutions.flatMap((each) =>
        each.kind === 'declared' ? each.declarations : [],
      )) {
        // A type parameter's constraint does not convert anything.
        if (declaration.node.type !== 'TSTypeParameter')
          pending.getOrInsert(declaration.node, declaration.scope);
        else if (isTypeArgumentSized(declaration.node)) return true;
      }
    }
  }
  return false;
}

function isUnavailable(resolution: Resolution): boolean {
  if (getScalarType(resolution)) return false;
  return (
    resolution.kind === 'missing' || (resolution.kind === 'global' && !isStandardGlobal(resolution.path[0]))
  );
}
