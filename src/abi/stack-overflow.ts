/** V8 reports one as a `SyntaxError` if it comes while a regular expression is being compiled. */
export function isStackOverflow(error: unknown): boolean {
  if (error instanceof SyntaxError) return error.message.endsWith(': Stack overflow');
  return error instanceof RangeError && error.message.includes('call stack');
}
