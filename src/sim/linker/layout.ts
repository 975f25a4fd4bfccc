// Assigns addresses to variables in their state spaces, and slots to registers in a warp's register file.
import { PtxError, type EntryPoint } from '../../abi/backend.js';
import { alignUp } from '../../abi/scalars.js';
import { RESERVED_SHARED } from '../../ptx/parser.js';
import { createPtxError, type Register, type Variable } from '../../ptx/syntax.js';
import type { NamedVariable } from '../machine/array-names.js';
import { MAX_STATIC_SHARED_BYTES, WARP_SIZE } from '../machine/hardware.js';
import { SEGMENT_SPAN, SHARED_WINDOW } from '../machine/memory.js';
import type { LinkedEntry } from './linker.js';
import { getPaddedBytes, type LoadedModule } from './loaded-module.js';

const MAX_COMPARED_LOCAL_BYTES = 4096;

export class Layout {
  readonly staticSharedBytes: number;
  /** Set if local variables are addressed relative to this register. */
  readonly stack: Register | undefined;
  /** Whether local memory is small enough to be part of a spinning lane's state, so that writing it is not progress. */
  readonly comparesLocals: boolean;
  registerWords = 0;
  predicateCount = 0;

  readonly #addresses = new Map<Variable, number>();
  readonly #slots = new Map<Register, number>();

  constructor({ shared, stack, localBytes }: LinkedEntry, module: LoadedModule) {
    this.stack = stack;
    this.comparesLocals = localBytes > 0 && localBytes <= MAX_COMPARED_LOCAL_BYTES;
    const limit = MAX_STATIC_SHARED_BYTES + (shared.includes(RESERVED_SHARED) ? RESERVED_SHARED.bytes : 0);
    const fixed = shared.filter(({ bytes }) => bytes > 0);
    const dynamic = shared.filter(({ bytes }) => bytes === 0);
    const dynamicAlignment = dynamic.reduce((maximum, { alignment }) => Math.max(maximum, alignment), 1);
    this.staticSharedBytes = alignUp(this.#packVariables(fixed, limit), dynamicAlignment);
    for (const variable of dynamic) this.#addresses.set(variable, this.staticSharedBytes);
    for (const [variable, { address }] of module.storage) this.#addresses.set(variable, address);
  }

  assignParameterOffsets(parameters: readonly Variable[], entry: EntryPoint): void {
    const { name, parameterOffsets, parameterBytes } = entry;
    if (parameters.length > parameterOffsets.length) {
      throw new PtxError(`${name} has ${parameters.length} parameters, not ${parameterOffsets.length}.`);
    }
    parameters.forEach((parameter, index) => {
      const offset = parameterOffsets[index];
      if (offset + parameter.bytes > parameterBytes) {
        throw createPtxError(
          parameter.line,
          `a parameter does not fit in the ${parameterBytes} bytes of arguments`,
        );
      }
      this.#addresses.set(parameter, offset);
    });
  }

  /** Returns the `.shared`, `.global` and `.const` variables, with their generic addresses. */
  listNamedVariables(): NamedVariable[] {
    return [...this.#addresses]
      .filter(([{ space }]) => space !== 'param')
      .map(([{ name, space }, address]) => ({
        name,
        address: space === 'shared' ? SHARED_WINDOW * SEGMENT_SPAN + address : address,
      }));
  }

  /** Returns the address of `variable` in its own state space. */
  getAddress(variable: Variable): number {
    const address = this.#addresses.get(variable);
    if (address !== undefined) return address;
    const problem = variable.isExternal ? 'is defined in another file' : 'is declared where it has no memory';
    throw createPtxError(variable.line, `${variable.name} ${problem}`);
  }

  /**
   * Returns the index of a predicate, or the first word of any other `register`. Slots are assigned on demand, so only
   * registers that are live across steps take space.
   */
  getSlot(register: Register): number {
    let slot = this.#slots.get(register);
    if (slot !== undefined) return slot;
    if (register.width === 1) {
      slot = this.predicateCount++;
    } else {
      slot = this.registerWords;
      this.registerWords += (WARP_SIZE * register.width) / 32;
    }
    this.#slots.set(register, slot);
    return slot;
  }

  #packVariables(variables: readonly Variable[], limit: number): number {
    let end = 0;
    for (const variable of variables) {
      const start = alignUp(end, variable.alignment);
      this.#addresses.set(variable, start);
      end = start + getPaddedBytes(variable);
      if (end > limit)
        throw createPtxError(variable.line, `.${variable.space} variables take more than ${limit} bytes`);
    }
    return end;
  }
}
