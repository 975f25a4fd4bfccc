// Rejects text that is not PTX or is truncated, with the same messages on every device.
import { CompileError } from '../abi/errors.js';

const MAKE_PTX = 'Make PTX with nvcc -ptx -lineinfo, and read it as UTF-8.';

/** Removes the byte order mark that an editor may put before `text`, and the NULs that NVRTC puts after it. */
export function stripPadding(text: string): string {
  let end = text.length;
  while (text[end - 1] === '\0') end--;
  return text.slice(text.startsWith('\uFEFF') ? 1 : 0, end);
}

/**
 * Throws a `CompileError` at a line of `fileName` if `ptx` is binary, lacks the `.version` header or is truncated.
 * `code` is `ptx` after `blankCommentsAndStrings`.
 */
export function validatePtx(ptx: string, code: string, fileName: string): void {
  function throwCompileError(problem: string, fix: string, precedingText: string): never {
    const line = precedingText.split('\n').length;
    throw new CompileError(
      problem,
      fix,
      [{ function: 'the PTX', file: fileName, line, column: 1 }],
      undefined,
    );
  }
  if (ptx.includes('\0'))
    throwCompileError(
      'This is not PTX but binary data, such as a cubin or UTF-16.',
      MAKE_PTX,
      ptx.slice(0, ptx.indexOf('\0')),
    );
  const start = code.search(/\S/);
  if (start >= 0 && !code.startsWith('.version', start)) {
    const found = JSON.stringify(code.slice(start, start + 40).split(/[\r\n]/)[0]);
    throwCompileError(
      `This is not PTX, which starts with .version: it starts with ${found}.`,
      MAKE_PTX,
      code.slice(0, start),
    );
  }
  const [openCount, closeCount] = [/[({]/g, /[)}]/g].map((brackets) => code.match(brackets)?.length ?? 0);
  if (openCount > closeCount)
    throwCompileError(
      'The PTX ends with a bracket still open.',
      'It has been cut short, or a part of it is lost.',
      code.trimEnd(),
    );
}
