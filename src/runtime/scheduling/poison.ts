// The parts of an allocation whose contents cannot be trusted, each with the failure that made them so.
import { isReported } from '../process/reported-errors.js';
import { areOverlapping, type Span } from './span.js';

interface PoisonedSpan extends Span {
  readonly error: Error;
  /** The launch never ran, so the bytes are intact. They only lack an update that the program may still expect. */
  readonly isTransient: boolean;
}

export class PoisonMap {
  #spans: readonly PoisonedSpan[] = [];

  cloneMap(): PoisonMap {
    const copy = new PoisonMap();
    copy.#spans = this.#spans;
    return copy;
  }

  /** Returns the failure that an operation numbered `sequence` inherits from `span`. */
  findError(span: Span, sequence: number): Error | undefined {
    if (this.#spans.length === 0) return undefined;
    return this.#spans.find((each) => areOverlapping(each, span) && !hasExpired(each, sequence))?.error;
  }

  /** Poisons `span` with `error` until it is overwritten. */
  poisonSpan({ start, end }: Span, error: Error): void {
    this.clearSpan({ start, end });
    this.#spans = [...this.#spans, { start, end, error, isTransient: false }];
  }

  /** Poisons `span` only for the operations queued after `sequence` and before the program is given `error`. */
  poisonUntilReported(span: Span, error: Error, sequence: number): void {
    const { start, end } = span;
    const kept = this.#spans.filter(
      (each) => !(start <= each.start && each.end <= end && hasExpired(each, sequence)),
    );
    this.#spans = [...kept, { start, end, error, isTransient: true }];
  }

  clearSpan(span: Span): void {
    if (this.#spans.length === 0) return;
    this.#spans = this.#spans
      .flatMap((each) => [
        { ...each, end: Math.min(each.end, span.start) },
        { ...each, start: Math.max(each.start, span.end) },
      ])
      .filter(({ start, end }) => start < end);
  }
}

function hasExpired({ error, isTransient }: PoisonedSpan, sequence: number): boolean {
  return isTransient && isReported(error, sequence);
}
