// Comments in a generated program that tell the test what the kernel language does differently from JavaScript.

/**
 * Precedes a parenthesized value that an `f32` annotation rounds. JavaScript ignores annotations, so its run
 * replaces the marker with `ROUNDING_CALL`. Both have the same length, which preserves source offsets.
 */
export const ROUNDING_MARKER = '/* f32() */';
export const ROUNDING_CALL = 'Math.fround';

/** Ends a line for which a `CompileError` is as acceptable as JavaScript's result. */
export const REJECTION_MARKER = '// may be rejected';
