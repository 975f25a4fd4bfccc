// Lowers a whole kernel: its parameters, its body, its result and its exit handlers.
import type { Breakpoint } from '../../abi/breakpoint.js';
import type { ArgumentType } from '../../abi/manifest.js';
import { isStackOverflow } from '../../abi/stack-overflow.js';
import type { FailureSite, Instruction } from '../ir/ir.js';
import type { NumberHints } from '../narrowing/hints.js';
import type { CompileOptions } from '../options.js';
import { createArgumentValue } from './arguments.js';
import { createBuiltinRegistry } from './builtins/registry.js';
import type { CaptureTable } from './capture-table.js';
import { LoweringContext, type BuiltinRegistry } from './context.js';
import type { Inputs } from './inputs.js';
import { createNestingError } from './nesting.js';
import { toRecord } from './semantics/captures.js';
import { isTruthy } from './semantics/numbers/coercions.js';
import { convertValueExactly } from './semantics/numbers/conversions.js';
import { emitResult } from './semantics/slots.js';
import { getDeclaredParameters, getEntryLocation } from './signature.js';
import { callValue, lowerBody } from './syntax/calls.js';
import type { Tracing } from './tracing.js';
import {
  isUndefined,
  type AbstractValue,
  type Closure,
  type NumberType,
  type Scalar,
} from './values/abstract-values.js';

export interface LoweredKernel {
  readonly body: Instruction[];
  readonly inputs: Inputs;
  readonly hints: NumberHints;
  readonly tracing: Tracing | undefined;
  readonly breakpoints: readonly Breakpoint[] | undefined;
  readonly guards: CaptureTable['guards'];
  /** The functions that every thread calls as it returns. If there are any, all blocks must be co-resident. */
  readonly exitHandlers: ReadonlySet<unknown>;
  readonly hasGridBarrierInLoop: boolean;
  readonly readsGridRank: boolean;
  /** Creates the site that a thread reports when it sees the abort flag as it starts. */
  createAbortSite(): FailureSite;
}

/** Connects the context to the layers that depend on it. */
class KernelContext extends LoweringContext {
  readonly builtins: BuiltinRegistry = createBuiltinRegistry(this);

  callValue(
    callee: AbstractValue,
    args: AbstractValue[],
    receiver?: AbstractValue,
    spelling?: string,
  ): AbstractValue {
    return callValue(this, callee, args, receiver, spelling);
  }

  convertValueExactly(value: AbstractValue, type: NumberType): Scalar {
    return convertValueExactly(this, value, type);
  }

  toRecord(value: AbstractValue | undefined): AbstractValue | undefined {
    return toRecord(this, value);
  }
}

function reportResult(context: LoweringContext, value: AbstractValue): void {
  if (isUndefined(value)) return;
  const isFirstThread = isTruthy(
    context,
    context.callHostFunction(context.options.prelude.isFirstThread, []),
  );
  context.flow.lowerBranch(isFirstThread, () => emitResult(context, value));
}

function lowerEntry(context: LoweringContext, entry: Closure, types: readonly ArgumentType[]): void {
  const { flow } = context;
  const { name, node, scope } = entry;
  const args = getDeclaredParameters(entry).map((declared, index) =>
    createArgumentValue(context, declared.name, types[index]),
  );
  context.body = context.body.concat(
    flow.lowerInIsolation(() => {
      let emitReturn!: (value: AbstractValue) => never;
      context.callStack.frame = {
        name,
        node,
        file: scope.file,
        targets: [],
        emitReturn: (value) => emitReturn(value),
      };
      flow.lowerBranch(
        isTruthy(context, context.callHostFunction(context.options.prelude.joinGrid, [])),
        () => {
          context.setLocation(node);
          if (context.tracing) context.callHostFunction(context.options.prelude.beginWarp, []);
          flow.lowerBlock((end) => {
            emitReturn = (value) => {
              reportResult(context, value);
              return flow.emitJump(end);
            };
            reportResult(context, lowerBody(context, entry, args));
          });
          context.setLocation(node);
          for (const exitHandler of context.collectives.exitHandlers)
            context.callHostFunction(exitHandler as object, []);
          if (context.tracing) context.callHostFunction(context.options.prelude.endWarp, []);
        },
      );
    }),
  );
}

/** Lowers the function `entry` for arguments of the given `types`. */
export function lowerKernel(
  entry: Closure,
  types: readonly ArgumentType[],
  options: CompileOptions,
): LoweredKernel {
  const context = new KernelContext(getEntryLocation(entry), options);
  try {
    lowerEntry(context, entry, types);
  } catch (error) {
    throw isStackOverflow(error) ? createNestingError(context.location) : error;
  }
  const {
    body,
    inputs,
    hints,
    tracing,
    breakpoints,
    captures: { guards },
    collectives: { exitHandlers, hasGridBarrierInLoop, readsGridRank },
  } = context;
  return {
    body,
    inputs,
    hints,
    tracing,
    breakpoints,
    guards,
    exitHandlers,
    hasGridBarrierInLoop,
    readsGridRank,
    createAbortSite: () => context.createAbortSite(),
  };
}
