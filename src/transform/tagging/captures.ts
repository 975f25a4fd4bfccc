// Determines which outer variables each function reads, and which of them the file assigns to.
import type { Node, Program } from 'oxc-parser';
import { isReferenceIdentifier, ScopeTracker, type ScopeTrackerNode } from 'oxc-walker';
import { getPatternNames } from '../../abi/type-syntax.js';
import { isClass, isFunction, isLoop, walkProgram } from '../syntax.js';

export interface Captures {
  readonly names: readonly string[];
  readonly reassigned: readonly string[];
}

/** A variable's declaration, or the name of a global. */
type Binding = ScopeTrackerNode | string;

const TYPE_KEYS = new Set<unknown>([
  'typeAnnotation',
  'typeArguments',
  'typeParameters',
  'returnType',
  'superTypeArguments',
  'implements',
]);
const TYPE_DECLARATIONS = new Set(['TSInterfaceDeclaration', 'TSTypeAliasDeclaration', 'TSDeclareFunction']);

/** Returns a function that gives the captures of any function or class in `program` or, for `program` itself, its globals. */
export function analyzeCaptures(program: Program): (scope: Node) => Captures {
  const scopeTracker = new ScopeTracker({ preserveExitedScopes: true });
  // A first pass collects the declarations, since a use may come before them.
  walkProgram(program, { scopeTracker });
  scopeTracker.freeze();

  const freeVariables = new Map<Node, Map<string, Binding>>();
  const initialized = new Set<Binding>();
  const reassigned = new Set<Binding>();
  /** The enclosing functions, classes and loops. */
  const enclosingNodes: Node[] = [];

  function findBinding(name: string): Binding {
    return scopeTracker.getDeclaration(name) ?? name;
  }

  function recordRead(name: string): void {
    const binding = findBinding(name);
    for (const scope of [program, ...enclosingNodes.filter((node) => !isLoop(node))]) {
      if (!isDeclaredInside(binding, scope))
        freeVariables.set(scope, (freeVariables.get(scope) ?? new Map()).set(name, binding));
    }
  }

  function recordAssignment(target: Node): void {
    for (const name of getPatternNames(target)) reassigned.add(findBinding(name));
  }

  /** Parameters, functions and `var` can declare one variable twice. The second declaration is an assignment. */
  function recordInitialization(target: Node): void {
    for (const binding of getPatternNames(target).map(findBinding)) {
      (initialized.has(binding) ? reassigned : initialized).add(binding);
    }
  }

  function recordWrites(node: Node, parent: Node | null): void {
    if (node.type === 'AssignmentExpression') recordAssignment(node.left);
    else if (node.type === 'UpdateExpression') recordAssignment(node.argument);
    else if (node.type === 'ForInStatement' || node.type === 'ForOfStatement') recordAssignment(node.left);
    else if (isFunction(node)) node.params.forEach(recordInitialization);
    else if (node.type === 'VariableDeclaration' && node.kind === 'var') {
      // All iterations of a loop share one `var`.
      const isInLoop = enclosingNodes.slice(-1).some(isLoop);
      const isLoopTarget = parent !== null && 'left' in parent && parent.left === node;
      for (const { id, init } of node.declarations) {
        if (init || isLoopTarget) (isInLoop ? recordAssignment : recordInitialization)(id);
      }
    }
  }

  walkProgram(program, {
    scopeTracker,
    enter(node, parent, { key }) {
      if (TYPE_KEYS.has(key) || TYPE_DECLARATIONS.has(node.type)) return this.skip();
      if (isFunction(node) || isClass(node) || isLoop(node)) enclosingNodes.push(node);
      recordWrites(node, parent);
      if (node.type === 'Identifier' && node.name !== 'arguments' && isReferenceIdentifier(node, parent)) {
        recordRead(node.name);
      }
    },
    leave(node) {
      if (enclosingNodes.at(-1) === node) enclosingNodes.pop();
      if (node.type === 'FunctionDeclaration' && node.id) recordInitialization(node.id);
    },
  });

  return (scope) => {
    const captures = [...(freeVariables.get(scope) ?? [])];
    return {
      names: captures.map(([name]) => name),
      reassigned: captures.filter(([, binding]) => reassigned.has(binding)).map(([name]) => name),
    };
  };
}

/**
 * Whether `binding` is declared in `scope`. A function's own name is not, so that the compiler can detect recursion,
 * and neither is a class's.
 */
function isDeclaredInside(binding: Binding, scope: Node): boolean {
  if (typeof binding === 'string' || binding.node === scope) return false;
  if (isClass(scope) && binding.node === scope.id) return false;
  return scope.type === 'Program' || (binding.node.start >= scope.start && binding.node.start < scope.end);
}
