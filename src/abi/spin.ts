/** Spins until `isDone` returns true or `timeoutMs` has elapsed, and returns whether it did return true. */
export function spinUntil(isDone: () => boolean, timeoutMs: number): boolean {
  for (const deadline = performance.now() + timeoutMs; !isDone();) {
    if (performance.now() > deadline) return isDone();
  }
  return true;
}
