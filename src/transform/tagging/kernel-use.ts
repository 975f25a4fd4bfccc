// Finds a file's imports of Warpstep and its uses of `kernel`. The uses are matched by name, since any module may re-export Warpstep's.
import type { CallExpression, Node, Program } from 'oxc-parser';
import { getKeyName, unwrapTypeSyntax, walkProgram } from '../syntax.js';

/** The entry points that take device functions. The plugin and the hooks take none. */
const ENTRY_POINT = /^warpstep(?:\/(?!plugin$|register$)[a-z]+)?$/;

export interface KernelUse {
  /** Whether the file imports an entry point or uses `kernel`. */
  readonly isUsed: boolean;
  /** The first arguments of the calls to `kernel`. */
  readonly bodies: ReadonlySet<Node>;
}

export function findKernelUse(program: Program): KernelUse {
  const aliases = new Set(['kernel']);
  const calls: CallExpression[] = [];
  let isImported = false;

  function isKernel(expression: Node): boolean {
    const node = unwrapTypeSyntax(expression);
    if (node.type === 'SequenceExpression') return node.expressions.slice(-1).some(isKernel);
    if (node.type === 'MemberExpression') return getKeyName(node.property, node.computed) === 'kernel';
    return node.type === 'Identifier' && aliases.has(node.name);
  }

  walkProgram(program, {
    enter(node, parent) {
      if (node.type === 'CallExpression') {
        calls.push(node);
      } else if (node.type === 'Literal') {
        isImported ||= ENTRY_POINT.test(String(node.value)) && isModuleSpecifier(node, parent);
      } else if (node.type === 'ImportSpecifier' && getKeyName(node.imported, false) === 'kernel') {
        isImported = true;
        aliases.add(node.local.name);
      } else if (node.type === 'Property' && parent?.type === 'ObjectPattern') {
        if (getKeyName(node.key, node.computed) !== 'kernel' || node.value.type !== 'Identifier') return;
        aliases.add(node.value.name);
      } else if (node.type === 'VariableDeclarator' && node.id.type === 'Identifier') {
        if (node.init && isKernel(node.init)) aliases.add(node.id.name);
      }
    },
  });

  const firstArguments = calls
    .filter((call) => isKernel(call.callee))
    .flatMap((call) => call.arguments[0] ?? []);
  // A literal argument indicates `loadPtx(text).kernel('name')`, which is a different function.
  const bodies = new Set(firstArguments.map(unwrapTypeSyntax).filter((node) => node.type !== 'Literal'));
  return { isUsed: isImported || bodies.size > 0, bodies };
}

/** Whether `literal` names the module of an import, a re-export or a call such as `require`. */
function isModuleSpecifier(literal: Node, parent: Node | null): boolean {
  if (parent?.type === 'CallExpression') return parent.arguments[0] === literal;
  return parent?.type === 'TSExternalModuleReference' || (parent !== null && 'source' in parent);
}
