// Writes the code by which a thread polls the abort flags: the device's, which a failing thread sets, and the host's.
import { CONTROL_BUFFER, LAUNCH_STATE } from '../../abi/launch-buffers.js';
import { HINT_REGISTERS } from '../../abi/simulator-hints.js';
import type { FailureSite } from '../ir/ir.js';
import type { FailureWriter } from './failures.js';
import type { LaunchBuffers } from './launch-buffers.js';
import { writeLinearIndex } from './linear-index.js';
import type { PtxWriter } from './writer.js';

/** About half a millisecond: often enough to abort promptly, and rarely enough to cost no bandwidth. */
const CYCLES_BETWEEN_POLLS = 1 << 20;
/** A kernel reads the host's abort flag once in this many nanoseconds. Reads of one host address take a microsecond each, in series. */
const HOST_POLL_PERIOD_NS = 2 ** 19;
const { abortClock: ABORT_CLOCK, abortFlag: ABORT_FLAG } = HINT_REGISTERS;
export const ABORT_REGISTER_DECLARATION = `  .reg .b32 ${ABORT_CLOCK}, ${ABORT_FLAG};`;

export class AbortPollWriter {
  readonly #writer: PtxWriter;
  readonly #buffers: LaunchBuffers;
  readonly #failures: FailureWriter;
  /** Set for a kernel with a timeout or an `AbortSignal`, whose polls also read the host's abort flag. */
  #pollsHost = false;
  /** The register with the cycle count of the last poll. */
  #lastPoll: string | undefined;

  constructor(writer: PtxWriter, buffers: LaunchBuffers, failures: FailureWriter) {
    this.#writer = writer;
    this.#buffers = buffers;
    this.#failures = failures;
  }

  /** Tests whether enough cycles have passed for a poll, whose rate so does not depend on the length of an iteration. */
  #writeDueTest(): [isDue: string, lastPoll: string] {
    const writer = this.#writer;
    const lastPoll = (this.#lastPoll ??= writer.createRegister('u32'));
    const [elapsed, isDue] = [writer.createRegister('u32'), writer.createRegister('bool')];
    writer.writeInstructions(
      `mov.u32 ${ABORT_CLOCK}, %clock`,
      `sub.u32 ${elapsed}, ${ABORT_CLOCK}, ${lastPoll}`,
      `setp.gt.u32 ${isDue}, ${elapsed}, ${CYCLES_BETWEEN_POLLS}`,
    );
    return [isDue, lastPoll];
  }

  /**
   * As `writePoll`, in a way that keeps the lanes of a warp together until the poll is due.
   *
   * ptxas puts a YIELD at the top of the innermost loop around an atomic load. Lanes that wait to reconverge then go on
   * without the others, which can double the time of divergent code. So the flag is read in a loop of its own, which
   * never repeats. A lane in an endless loop still yields at each poll, so it cannot starve a lane that fails.
   */
  writeConvergentPoll(site: FailureSite): void {
    const writer = this.#writer;
    const [isDue, lastPoll] = this.#writeDueTest();
    const [read, skip] = [writer.createLabel(), writer.createLabel()];
    writer.writeInstructions(`@!${isDue} bra ${skip}`, `mov.u32 ${lastPoll}, ${ABORT_CLOCK}`);
    writer.writeLabel(read);
    const isAborted = this.#pollsHost ? this.#readBothFlags() : this.#readDeviceFlag();
    const repeats = writer.createRegister('bool');
    writer.writeInstructions(
      `setp.gt.u32 ${repeats}, ${ABORT_FLAG}, 1`,
      `@${repeats} bra ${read}`,
      // The simulator recognizes the exit by a comparison of the flag directly before it.
      `setp.ne.or.u32 ${isAborted}, ${ABORT_FLAG}, 0, ${isAborted}`,
    );
    this.#writeExitIf(isAborted, site);
    writer.writeLabel(skip);
  }

  /** Polls if that is due. */
  writePoll(site: FailureSite): void {
    const writer = this.#writer;
    const [isDue, lastPoll] = this.#writeDueTest();
    if (!this.#pollsHost) {
      writer.writeInstructions(`selp.b32 ${lastPoll}, ${ABORT_CLOCK}, ${lastPoll}, ${isDue}`);
      return this.#writeExitIf(this.#readDeviceFlag(isDue), site);
    }
    const skip = writer.createLabel();
    writer.writeInstructions(`@!${isDue} bra ${skip}`, `mov.u32 ${lastPoll}, ${ABORT_CLOCK}`);
    this.#writeExitIf(this.#readBothFlags(), site);
    writer.writeLabel(skip);
  }

  /**
   * Polls before the kernel's body, in one thread of each block, so that a grid of many short blocks does not contend
   * for the flag. The first block reads the host's flag for the whole grid, so either every block is canceled or none.
   */
  writeEntryPoll(site: FailureSite): void {
    const writer = this.#writer;
    this.#pollsHost = true;
    const [isAborted, test] = [writer.createRegister('bool'), writer.createRegister('bool')];
    const state = writer.createRegister('u32');
    const [wait, decided, done] = [writer.createLabel(), writer.createLabel(), writer.createLabel()];
    const stateAddress = this.#buffers.getControlAddress(CONTROL_BUFFER.launchState);
    const { notStarted, starting, canceled, started } = LAUNCH_STATE;
    writer.writeInstructions(
      `setp.ne.u32 ${test}, ${writeLinearIndex(writer, '%tid', '%ntid')}, 0`,
      `mov.pred ${isAborted}, 0`,
    );
    writer.writeInstructions(
      `@${test} bra ${done}`,
      `ld.relaxed.gpu.global.u32 ${state}, ${stateAddress}`,
      `setp.eq.u32 ${test}, ${state}, ${notStarted}`,
      `@${test} atom.relaxed.gpu.global.cas.b32 ${state}, ${stateAddress}, ${notStarted}, ${starting}`,
      `setp.ne.u32 ${test}, ${state}, ${notStarted}`,
      `@${test} bra ${wait}`,
      `ld.relaxed.sys.global.u32 ${state}, ${this.#buffers.getHostRecordAddress(CONTROL_BUFFER.stop)}`,
      `setp.ne.u32 ${isAborted}, ${state}, 0`,
      `selp.b32 ${state}, ${canceled}, ${this.#readHostPollTime()}, ${isAborted}`,
      `st.relaxed.gpu.global.u32 ${stateAddress}, ${state}`,
      `@!${isAborted} st.relaxed.sys.global.u32 ${this.#buffers.getHostRecordAddress(CONTROL_BUFFER.launchState)}, ${started}`,
      `bra ${done}`,
    );
    writer.writeLabel(wait);
    writer.writeInstructions(
      `setp.ne.u32 ${test}, ${state}, ${starting}`,
      `@${test} bra ${decided}`,
      `ld.relaxed.gpu.global.u32 ${state}, ${stateAddress}`,
      `bra ${wait}`,
    );
    writer.writeLabel(decided);
    writer.writeInstructions(`setp.eq.u32 ${isAborted}, ${state}, ${canceled}`, `@${isAborted} bra ${done}`);
    writer.writeInstructions(`mov.pred ${isAborted}, ${this.#readBothFlags()}`);
    writer.writeLabel(done);
    writer.writeInstructions(`bar.red.or.pred ${test}, 0, ${isAborted}`);
    this.#writeExitIf(test, site);
  }

  /** Returns a predicate that holds if the abort flag in device memory is set, and `isDue` holds if it is given. */
  #readDeviceFlag(isDue?: string): string {
    const writer = this.#writer;
    const isAborted = writer.createRegister('bool');
    writer.writeInstructions(
      `mov.u32 ${ABORT_FLAG}, 0`,
      `${isDue ? `@${isDue} ` : ''}ld.relaxed.gpu.global.u32 ${ABORT_FLAG}, ${this.#buffers.getControlAddress(CONTROL_BUFFER.stop)}`,
      `setp.ne.u32 ${isAborted}, ${ABORT_FLAG}, 0`,
    );
    return isAborted;
  }

  /** Returns a register with the end of the current period, which is never less than `LAUNCH_STATE.started`. */
  #readHostPollTime(): string {
    const time = this.#writer.createRegister('u32');
    this.#writer.writeInstructions(
      `mov.u32 ${ABORT_CLOCK}, %globaltimer_lo`,
      `or.b32 ${time}, ${ABORT_CLOCK}, ${HOST_POLL_PERIOD_NS - 1}`,
    );
    return time;
  }

  /**
   * Returns a predicate that holds if either abort flag is set. In each period, an exchange elects one thread of the
   * grid to read the host's flag. If that is set, the thread fails, which sets the device's flag for the others.
   */
  #readBothFlags(): string {
    const writer = this.#writer;
    const [isElected, isAborted] = [writer.createRegister('bool'), writer.createRegister('bool')];
    const [lanes, lowerLanes] = [writer.createRegister('u32'), writer.createRegister('u32')];
    const stateAddress = this.#buffers.getControlAddress(CONTROL_BUFFER.launchState);
    const time = this.#readHostPollTime();
    writer.writeInstructions(
      // One candidate per warp, since atomics on one address are serialized.
      `activemask.b32 ${lanes}`,
      `mov.u32 ${lowerLanes}, %lanemask_lt`,
      `and.b32 ${lowerLanes}, ${lowerLanes}, ${lanes}`,
      `setp.eq.u32 ${isElected}, ${lowerLanes}, 0`,
      `ld.relaxed.gpu.global.u32 ${ABORT_FLAG}, ${stateAddress}`,
      `setp.ne.and.u32 ${isElected}, ${ABORT_FLAG}, ${time}, ${isElected}`,
      `ld.relaxed.gpu.global.u32 ${ABORT_FLAG}, ${this.#buffers.getControlAddress(CONTROL_BUFFER.stop)}`,
      `setp.ne.u32 ${isAborted}, ${ABORT_FLAG}, 0`,
      `@${isElected} atom.relaxed.gpu.global.exch.b32 ${ABORT_FLAG}, ${stateAddress}, ${time}`,
      `setp.ne.and.u32 ${isElected}, ${ABORT_FLAG}, ${time}, ${isElected}`,
      `mov.u32 ${ABORT_FLAG}, 0`,
      `@${isElected} ld.relaxed.sys.global.u32 ${ABORT_FLAG}, ${this.#buffers.getHostRecordAddress(CONTROL_BUFFER.stop)}`,
      `setp.ne.or.u32 ${isAborted}, ${ABORT_FLAG}, 0, ${isAborted}`,
    );
    return isAborted;
  }

  #writeExitIf(isAborted: string, site: FailureSite): void {
    const writer = this.#writer;
    const label = writer.createLabel();
    writer.writeInstructions(`@${isAborted} bra ${label}`);
    writer.redirectOutput(writer.cold, () => {
      writer.writeLabel(label);
      this.#failures.writeFailure(site, []);
    });
  }

  writePrologue(): void {
    if (this.#lastPoll)
      this.#writer.writeInstructions(
        `mov.u32 ${ABORT_CLOCK}, %clock`,
        `mov.u32 ${this.#lastPoll}, ${ABORT_CLOCK}`,
      );
  }
}
