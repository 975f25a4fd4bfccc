// The errors that are caused by the user's files or options, not by a bug in Warpstep.
import { formatCodeFrame } from '../abi/code-frame.js';
import type { SourcePosition } from '../abi/device-function.js';

/** An error in the user's input. Its stack is only its message, since Warpstep's frames are irrelevant to it. */
export class TransformError extends Error {
  constructor(message: string, name = 'Error') {
    super(message);
    this.stack = `${name}: ${message}`;
  }
}

/** Returns an error that shows `reason` and the code frame of `position` in `text`. */
export function createSyntaxError(reason: string, position: SourcePosition, text: string): TransformError {
  const { file, line, column } = position;
  return new TransformError(
    `${file}:${line}:${column}: ${reason}\n${formatCodeFrame(text, position)}`,
    'SyntaxError',
  );
}
