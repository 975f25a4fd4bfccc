// Reads a kernel's name, location and declared parameters.
import type { ParamPattern } from 'oxc-parser';
import type { DeclaredParameter } from '../../abi/manifest.js';
import { createCompileError, type SourceLocation } from '../source.js';
import { getAnnotation, getTypeNode } from './annotations.js';
import { omitThisParameter } from './syntax/nodes.js';
import type { Closure } from './values/abstract-values.js';
import { getHostClosure } from './values/host-closures.js';

const UNSUPPORTED_PARAMETER_TYPES: Partial<Record<string, [description: string, fix: string]>> = {
  TSStringKeyword: ['a string', 'Take an enum or a boolean, or the bytes of a text as a Uint8Array.'],
  TSArrayType: [
    'a plain array',
    'Take a typed array, such as Float32Array, or a tuple of fixed length, such as [f32, f32].',
  ],
  TSFunctionType: ['a function', 'Create the kernel in a factory function that takes it as a parameter.'],
};

export function getKernelEntry(hostFunction: object): Closure {
  const closure = getHostClosure(hostFunction)!;
  const { node, scope } = closure;
  const name =
    node.id?.name ?? ((hostFunction as { name: string }).name || scope.file.kernelNames.get(node.start));
  return { ...closure, name: name ?? scope.file.findEnclosingFunctionName(node) ?? 'anonymous' };
}

export function getEntryLocation({ name, node, scope }: Closure, offset = node.start): SourceLocation {
  return { file: scope.file, offset, function: name, caller: undefined };
}

function getDeclaredParameter(entry: Closure, node: ParamPattern, index: number): DeclaredParameter {
  const target = node.type === 'AssignmentPattern' ? node.left : node;
  const name = target.type === 'Identifier' ? target.name : `argument ${index + 1}`;
  const type = getTypeNode(node);
  const throwCompileError = (problem: string, fix: string): never => {
    throw createCompileError(getEntryLocation(entry, node.start), problem, fix);
  };
  if (node.type === 'RestElement')
    throwCompileError('A kernel cannot have a rest parameter.', 'Name each parameter, or take a tuple.');
  if (!type && node.type !== 'AssignmentPattern') {
    throwCompileError(
      `The kernel parameter ${name} has no type annotation.`,
      "Add one, such as i32 or Float32Array. If it has one, another tool stripped the types first: put Warpstep's plugin or hook ahead of it.",
    );
  }
  const unsupportedType = type && UNSUPPORTED_PARAMETER_TYPES[type.type];
  if (unsupportedType) {
    const [description, fix] = unsupportedType;
    throwCompileError(`A kernel cannot take ${description}.`, fix);
  }
  const annotation = getAnnotation(entry.scope.file, type) ?? { kind: 'unknown' };
  const isOptional = node.type === 'AssignmentPattern' || (node as { optional?: boolean }).optional === true;
  return { name, annotation: isOptional ? { kind: 'optional', type: annotation } : annotation };
}

export function getDeclaredParameters(entry: Closure): DeclaredParameter[] {
  return omitThisParameter(entry.node.params).map((node, index) => getDeclaredParameter(entry, node, index));
}
