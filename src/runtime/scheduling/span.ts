/** The bytes from `start` up to, but not including, `end`. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

export function areOverlapping(a: Span, b: Span): boolean {
  return a.start < b.end && b.start < a.end;
}
