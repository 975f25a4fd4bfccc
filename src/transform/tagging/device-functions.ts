// Selects the functions and classes of a file that a kernel could use.
import type { Class, Node, Program } from 'oxc-parser';
import { canTagClass } from './classes.js';
import { findKernelUse } from './kernel-use.js';
import { hasGpuDirective, isClass, isFunction, walkProgram, type FunctionNode } from '../syntax.js';

export interface DeviceFunction {
  readonly node: FunctionNode;
  /** The enclosing nodes, from the function's parent to the program. */
  readonly ancestors: readonly Node[];
}

export interface DeviceCode {
  readonly functions: readonly DeviceFunction[];
  readonly classes: readonly Class[];
}

/** Returns the functions and classes in source order. Returns none if `program` does not use Warpstep and has no 'use gpu' directive. */
export function findDeviceCode(program: Program): DeviceCode {
  const kernel = findKernelUse(program);
  const found = new Map<Node, DeviceFunction>();
  const classes: Class[] = [];
  const path: Node[] = [];
  let hasDirective = hasGpuDirective(program);

  function isDeviceCode(node: Node): boolean {
    return isFunction(node) && (kernel.bodies.has(node) || hasGpuDirective(node.body));
  }

  /** A function nested in device code needs no record, since the compiler reads it from its parent's text. */
  function isCandidate(node: FunctionNode): boolean {
    return isDeviceCode(node) || !(node.async || node.generator || path.some(isDeviceCode));
  }

  walkProgram(program, {
    enter(node, parent) {
      if (isFunction(node)) {
        hasDirective ||= hasGpuDirective(node.body);
        const isClassMethod = parent?.type === 'MethodDefinition';
        if (!isClassMethod && isCandidate(node)) found.set(node, { node, ancestors: path.toReversed() });
      } else if (isClass(node)) {
        if (
          canTagClass(node) &&
          !path.some((each) => isDeviceCode(each) || ('declare' in each && each.declare))
        )
          classes.push(node);
      } else if (node.type === 'Super') {
        // Tagging moves a method to a separate object, which would change the meaning of `super`.
        const method = path.findLast((ancestor) => ancestor.type === 'FunctionExpression');
        if (method) found.delete(method);
      }
      path.push(node);
    },
    leave() {
      path.pop();
    },
  });
  return kernel.isUsed || hasDirective
    ? { functions: [...found.values()], classes }
    : { functions: [], classes: [] };
}
