// A violation of a rule by a thread. Throwing it terminates the launch.
import type { ArrayElement } from '../../abi/backend.js';
import type { FindingRule } from '../../abi/findings.js';
import type { Instruction } from '../../ptx/syntax.js';

/** One of the threads that are involved in a fault. */
export interface Participant {
  readonly instruction: Instruction;
  readonly block: number;
  readonly thread: number;
  readonly action: string;
}

/** A fault with details has a complete message. Without them, the message is prefixed with the instruction. */
export interface FaultDetails {
  readonly element?: ArrayElement;
  readonly participants?: readonly Participant[];
}

/** Receives the faults after which a launch can continue. */
export interface FaultReporter {
  /**
   * Reports a violation of `rule` at `instructions` in the block with index `block`. `describeFault` is called only for
   * the first violation at those source positions. Throws that fault if the launch must end with it.
   */
  reportFault(
    rule: FindingRule,
    block: number,
    instructions: readonly [Instruction, Instruction?],
    describeFault: () => ThreadFault,
  ): void;
}

export class ThreadFault extends Error {
  constructor(
    readonly rule: FindingRule,
    problem: string,
    readonly instruction: Instruction,
    /** The linear index of the thread in its block. */
    readonly thread: number,
    readonly details?: FaultDetails,
  ) {
    super(details ? problem : `${instruction.opcode.text} at PTX line ${instruction.line} ${problem}`);
  }
}
