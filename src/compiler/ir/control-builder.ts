// A builder that also emits structured control flow, for passes that generate loops and branches.
import type { ScalarType } from '../../abi/scalars.js';
import { Builder } from './builder.js';
import { createValue, TRUE, type Label, type Loop, type Value } from './ir.js';

/** The counter of a loop runs from `first` in steps of `step`, while it is below `end` as an unsigned value. */
interface CounterRange {
  readonly first: Value;
  readonly end: Value;
  readonly step: Value;
}

export class ControlBuilder extends Builder {
  emitConjunction(conditions: readonly Value[]): Value {
    return conditions.reduce((all, condition) => this.emitOpcode('and', all, condition), TRUE);
  }

  emitJump(label: Label, args: Value[] = []): void {
    this.body.push({ kind: 'jump', label, args, location: this.location });
  }

  /** Emits a branch on `condition`. `fill` emits its body, which must end in a jump. */
  emitIf(condition: Value, fill: () => void): void {
    const body = this.collectInstructions(fill);
    this.body.push({ kind: 'if', args: [condition], body, location: this.location });
  }

  emitJumpUnless(condition: Value, label: Label, args: Value[] = []): void {
    this.emitIf(this.emitOpcode('not', condition), () => this.emitJump(label, args));
  }

  /** Emits a block with results of the given `types`, and returns them. `fill` must end in a jump. */
  emitBlock(types: readonly ScalarType[], fill: (label: Label) => void): Value[] {
    const label = { parameters: types.map((type) => createValue(type)) };
    const body = this.collectInstructions(() => fill(label));
    this.body.push({ kind: 'block', label, body, args: [], location: this.location });
    return label.parameters;
  }

  /** Emits the instructions of `fill`, to run only if `condition` holds. */
  emitWhen(condition: Value, fill: () => void): void {
    this.emitBlock([], (done) => {
      this.emitJumpUnless(condition, done);
      fill();
      this.emitJump(done);
    });
  }

  /** Emits a loop with the given `attributes`, whose body `emitIteration` emits for the counter. */
  emitCountedLoop(
    { first, end, step }: CounterRange,
    emitIteration: (counter: Value) => void,
    attributes: Pick<Loop, 'abortSite' | 'isFallback' | 'isGridRange'>,
  ): void {
    const counter = createValue(first.type);
    const label = { parameters: [counter] };
    this.emitBlock([], (done) => {
      const body = this.collectInstructions(() => {
        this.emitJumpUnless(this.emitOpcode('ult', counter, end), done);
        emitIteration(counter);
        this.emitJump(label, [this.emitOpcode('add', counter, step)]);
      });
      this.body.push({ ...attributes, kind: 'loop', label, body, args: [first], location: this.location });
    });
  }
}
