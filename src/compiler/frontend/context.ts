// The state that is shared while one kernel is lowered. Its abstract members lead to the upper layers, so that
// semantics can call functions and find builtins without importing `syntax/` or `builtins/`.
import type { Node } from 'oxc-parser';
import type { Breakpoint } from '../../abi/breakpoint.js';
import type { CompileError } from '../../abi/errors.js';
import { Builder } from '../ir/builder.js';
import type { FailureSite, Value } from '../ir/ir.js';
import { NumberHints } from '../narrowing/hints.js';
import type { CompileOptions } from '../options.js';
import { createCompileError, type SourceLocation } from '../source.js';
import { CaptureTable } from './capture-table.js';
import { BindingFactory } from './flow/binding-factory.js';
import { CallStack } from './flow/call-stack.js';
import { ControlFlow, type FlowContext } from './flow/control-flow.js';
import { InliningPath } from './flow/inlining-path.js';
import { Inputs } from './inputs.js';
import { Tracing } from './tracing.js';
import {
  createConstant,
  type AbstractValue,
  type ArrayValue,
  type Builtin,
  type NumberType,
  type RangeValue,
  type Scalar,
} from './values/abstract-values.js';
import { ChoiceTags } from './values/choice-tags.js';

/** Finds the functions and members that the compiler implements. */
export interface BuiltinRegistry {
  /** Returns the implementation of `hostFunction`, if it is a JavaScript global or a primitive. */
  findFunction(hostFunction: object): Builtin | undefined;
  /** Returns the member `name` of `object`, if that is a number, a constant string or a typed array's constructor. */
  findMember(object: AbstractValue, name: string): AbstractValue | undefined;
  /** Returns the property or method `name` of `array`, or throws if kernels do not support it. */
  getTypedArrayMember(array: ArrayValue, name: string): AbstractValue;
  /** Returns the method `name` of `tuple`, or throws if kernels do not support it. */
  getTupleMethod(tuple: AbstractValue, name: string): Builtin;
}

/** What the library's collectives check, and what they require of the launch. */
interface CollectiveState {
  /** The ranges of the enclosing loops, outermost first. */
  readonly ranges: RangeValue[];
  /** The functions that every thread calls as it returns. If there are any, all blocks must be co-resident. */
  readonly exitHandlers: Set<unknown>;
  hasGridBarrierInLoop: boolean;
  readsGridRank: boolean;
}

export abstract class LoweringContext extends Builder implements FlowContext {
  readonly callStack = new CallStack();
  readonly path = new InliningPath();
  readonly bindings: BindingFactory = new BindingFactory(this, this.path);
  readonly tags: ChoiceTags = new ChoiceTags(this);
  readonly flow: ControlFlow = new ControlFlow(this);
  readonly hints = new NumberHints();
  readonly captures = new CaptureTable();
  readonly collectives: CollectiveState = {
    ranges: [],
    exitHandlers: new Set(),
    hasGridBarrierInLoop: false,
    readsGridRank: false,
  };
  readonly inputs: Inputs;
  /** Undefined while no trace records are emitted. */
  tracing: Tracing | undefined;
  /** Undefined until a `debugger` statement has been lowered. */
  breakpoints: Breakpoint[] | undefined;
  /** The named values that every check reports beside its own. */
  failureValues: readonly (readonly [string, AbstractValue])[] = [];
  abstract readonly builtins: BuiltinRegistry;

  constructor(
    location: SourceLocation,
    readonly options: CompileOptions,
  ) {
    super(location);
    this.inputs = new Inputs(options.launchConfig);
    this.tracing = options.trace && new Tracing(this.inputs);
  }

  /** Inlines a call of `callee` with `receiver` as its `this`. `spelling` names the callee in errors. */
  abstract callValue(
    callee: AbstractValue,
    args: AbstractValue[],
    receiver?: AbstractValue,
    spelling?: string,
  ): AbstractValue;

  abstract convertValueExactly(value: AbstractValue, type: NumberType): Scalar;

  abstract toRecord(value: AbstractValue | undefined): AbstractValue | undefined;

  /** Inlines a call of `hostFunction`, such as a function of the prelude or a captured getter. */
  callHostFunction(hostFunction: object, args: AbstractValue[], receiver?: AbstractValue): AbstractValue {
    return this.path.withStep('library', () => this.callValue(createConstant(hostFunction), args, receiver));
  }

  /** Notes that `result` is cheaper to compute from integers, if the user wrote its `f64` operation, and returns it. */
  markIntegerUse(result: Value): Value {
    if (!this.callStack.isInLibrary) this.hints.integerUses.add(result);
    return result;
  }

  /** Attributes the following instructions and errors to `node`. */
  setLocation(node: Node): void {
    this.location = this.callStack.getLocation(node, this.options.locatesLibraryCode);
  }

  /** Creates an error at `node`, or at the current location. */
  createError(problem: string, fix: string, node?: Node): CompileError {
    if (node) this.setLocation(node);
    return createCompileError(this.location, problem, fix);
  }

  /** Creates the site that a thread reports when it sees the abort flag at the current location. */
  createAbortSite(): FailureSite {
    return { kind: 'stopped', message: { kind: 'constant' }, values: [], location: this.location };
  }
}
