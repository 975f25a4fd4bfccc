// Makes a module of TypeScript text, through the transform that a user's file gets.
import { compileFunction } from 'node:vm';
import * as warpstep from 'warpstep';
import { FileTransform } from '../../dist/transform/transform.js';

/** The exports of `text`, the content of `file`. Whatever it imports comes from Warpstep. */
export function loadModule(text: string, file = '/app.ts') {
  const transform = new FileTransform(file, text);
  transform.tagDeviceFunctions();
  const module = { exports: {} as Record<string, warpstep.Kernel<unknown[], unknown>> };
  compileFunction(transform.emitCode({ format: 'cjs', target: 'node26' }).code, ['module', 'require'])(
    module,
    () => warpstep,
  );
  return module.exports;
}
