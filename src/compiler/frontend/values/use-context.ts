// Describes how the value of an expression is about to be used, which decides what it may evaluate to.

/** The kinds of arithmetic in an expression that may wrap, because the result is about to be truncated. */
export interface WrappingMode {
  readonly numbers?: boolean;
  readonly bigints?: boolean;
}

/** How the value of an expression is about to be used. */
export interface UseContext extends WrappingMode {
  /** The value is discarded or only forwarded, so it may be a `Conflict`. */
  readonly mayConflict?: boolean;
  /** The value is tested or stored, so it may be an `OptionalValue`. Any other use fails where it is absent. */
  readonly mayBeAbsent?: boolean;
  /** Only its members are accessed, or it initializes a `const`, so it may be an `Alias`. */
  readonly mayAlias?: boolean;
}

export const ALLOW_ABSENT: UseContext = { mayBeAbsent: true };

export const ALLOW_ANY: UseContext = { mayBeAbsent: true, mayConflict: true };
