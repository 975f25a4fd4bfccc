// Passes the faults of one launch to its host: the first that ends it, or with a sink, each distinct one.
import type { DeviceFault, FaultObserver, Finding, ThreadAction } from '../../abi/backend.js';
import { FINDING_RULES, type FindingRule } from '../../abi/findings.js';
import type { Instruction } from '../../ptx/syntax.js';
import type { FaultReporter, Participant, ThreadFault } from '../machine/fault.js';
import { locateInstruction, type KernelInfo } from '../machine/kernel-info.js';

type InstructionPair = readonly [Instruction, Instruction?];

export class FindingReporter implements FaultReporter {
  readonly #kernel: KernelInfo;
  readonly #host: FaultObserver;
  readonly #reportedIds = new Set<string>();
  /** The rules already seen for each pair of instructions, so that a repeated fault costs no source lookup. */
  readonly #seenRules = new Map<Instruction, Map<Instruction | undefined, Set<FindingRule>>>();

  constructor(kernel: KernelInfo, host: FaultObserver) {
    this.#kernel = kernel;
    this.#host = host;
  }

  reportFault(
    rule: FindingRule,
    block: number,
    instructions: InstructionPair,
    describeFault: () => ThreadFault,
  ): void {
    const host = this.#host;
    const { kind, severity } = FINDING_RULES[rule];
    if (!host.reportFinding) {
      if (severity === 'error') throw describeFault();
      return;
    }
    const rules = this.#seenRules
      .getOrInsertComputed(instructions[0], () => new Map())
      .getOrInsertComputed(instructions[1], () => new Set());
    if (rules.has(rule)) return;
    rules.add(rule);
    // After a thread's own failure, other faults are only consequences. An uninitialized read has preceded it.
    if (host.hasFailed && kind !== 'uninitialized') return;
    const id = this.#createId(rule, instructions);
    if (this.#reportedIds.has(id)) return;
    this.#reportedIds.add(id);
    host.reportFinding({ ...this.#describeFinding(describeFault(), block), id, isFatal: false });
  }

  /** Reports `fault`, which has ended the launch in the block with index `block`. `staleLoads` may have caused it. */
  reportFatalFault(fault: ThreadFault, block: number, staleLoads: readonly Participant[]): DeviceFault {
    const finding = {
      ...this.#describeFinding(fault, block),
      ...(staleLoads.length > 0 && { staleLoads: this.locateParticipants(staleLoads) }),
      id: this.#createId(fault.rule, [fault.instruction]),
      isFatal: true,
    };
    this.#host.reportFinding?.(finding);
    return finding;
  }

  locateParticipants(participants: readonly Participant[]): ThreadAction[] {
    return participants.map(({ instruction, ...participant }) => ({
      ...participant,
      ...locateInstruction(this.#kernel, instruction),
    }));
  }

  #createId(rule: FindingRule, instructions: InstructionPair): string {
    const positions = instructions
      .filter((instruction) => instruction !== undefined)
      .map((instruction) => {
        const { position, ptxLine } = locateInstruction(this.#kernel, instruction);
        return position ? `${position.file}:${position.line}:${position.column}` : `ptx:${ptxLine}`;
      });
    return [rule, ...new Set(positions.sort())].join(' ');
  }

  #describeFinding(
    { rule, message, instruction, thread, details }: ThreadFault,
    block: number,
  ): Omit<Finding, 'id' | 'isFatal'> {
    const { kind, severity } = FINDING_RULES[rule];
    return {
      kind,
      rule,
      severity,
      message,
      ...locateInstruction(this.#kernel, instruction),
      block,
      thread,
      element: details?.element,
      accesses: details?.participants && this.locateParticipants(details.participants),
    };
  }
}
