// Reads the type annotations on parameters, variables and results.
import type { Node, TSType } from 'oxc-parser';
import type { Annotation } from '../../abi/manifest.js';
import { getAnnotationNode } from '../../abi/type-syntax.js';
import type { SourceFile } from '../source.js';
import { resolveAnnotation } from './types/index.js';

/** Returns what `annotation` says about the field `name` of an object or a tuple. */
export function getFieldAnnotation(annotation: Annotation, name: string): Annotation | undefined {
  if ('fields' in annotation && Object.hasOwn(annotation.fields, name)) return annotation.fields[name];
  return 'each' in annotation ? annotation.each : undefined;
}

/** Returns the type that is written on `pattern`, a parameter or a variable. */
export function getTypeNode(pattern: Node): TSType | undefined {
  return getAnnotationNode(pattern) as TSType | undefined;
}

export function getAnnotation(file: SourceFile, type: TSType | undefined): Annotation | undefined {
  return type && resolveAnnotation(file, type);
}
