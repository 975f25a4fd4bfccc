// A parsed module with its `.global` and `.const` variables, which all of its kernels share.
import { alignUp } from '../../abi/scalars.js';
import { parseModule } from '../../ptx/parser.js';
import { createPtxError, type Module, type Variable } from '../../ptx/syntax.js';
import { MAX_ACCESS_BYTES } from '../machine/hardware.js';
import type { Memory } from '../machine/memory.js';

const MAX_MODULE_BYTES = 2 ** 30;
const MAX_MODULE_VARIABLES = 50_000;

/** Returns the size of a variable with padding, since a compiler may widen a load to the variable's alignment. */
export function getPaddedBytes({ bytes, alignment }: Variable): number {
  return alignUp(bytes, Math.min(alignment, MAX_ACCESS_BYTES));
}

export interface ModuleVariable {
  readonly name: string;
  readonly address: number;
  /** The declared size. `buffer` may have padding after it. */
  readonly bytes: number;
  readonly buffer: ArrayBuffer;
}

export class LoadedModule {
  /** Each variable is a separate allocation, so that an index past its end is detected. */
  readonly storage = new Map<Variable, { buffer: ArrayBuffer; address: number }>();

  constructor(
    readonly syntax: Module,
    readonly memory: Memory,
  ) {
    const routines = [...syntax.functions, ...syntax.entries.values()];
    const variables = [...syntax.variables, ...routines.flatMap(({ body }) => body?.variables ?? [])].filter(
      ({ space, isExternal }) => (space === 'global' || space === 'const') && !isExternal,
    );
    let total = 0;
    variables.forEach(({ bytes, line }, index) => {
      if ((total += bytes) > MAX_MODULE_BYTES)
        throw createPtxError(line, `the module's variables take more than ${MAX_MODULE_BYTES} bytes`);
      if (index === MAX_MODULE_VARIABLES)
        throw createPtxError(line, `the module has more than ${MAX_MODULE_VARIABLES} variables`);
    });
    for (const variable of variables)
      this.storage.set(variable, memory.allocateWeakSegment(getPaddedBytes(variable)));
    for (const [variable, { buffer }] of this.storage)
      this.#initializeVariable(variable, new Uint8Array(buffer));
  }

  listVariables(): ModuleVariable[] {
    return [...this.storage].map(([{ name, bytes }, storage]) => ({ ...storage, name, bytes }));
  }

  #initializeVariable({ initial, pointers, line }: Variable, data: Uint8Array): void {
    data.set(initial);
    for (const { offset, bytes, name, addend, shift } of pointers) {
      const target = this.syntax.scope.resolveName(name);
      const storage = target?.kind === 'variable' ? this.storage.get(target) : target;
      if (!storage || !('address' in storage))
        throw createPtxError(line, `${name} is no .global or .const variable and no function of this module`);
      const bits = BigInt64Array.of(BigInt(storage.address + addend) >> BigInt(shift));
      data.set(new Uint8Array(bits.buffer, 0, bytes), offset);
    }
  }
}

/** A parsed module is never changed, so simulators share it. Each has its own copy of the variables. */
const modulesByIdentity = new WeakMap<object, { syntax: Module; byMemory: WeakMap<Memory, LoadedModule> }>();

/** Calls with the same `identity` and `memory` return the same module. */
export function loadModule(ptx: string, identity: object | undefined, memory: Memory): LoadedModule {
  if (!identity) return new LoadedModule(parseModule(ptx), memory);
  const { syntax, byMemory } = modulesByIdentity.getOrInsertComputed(identity, () => ({
    syntax: parseModule(ptx),
    byMemory: new WeakMap(),
  }));
  return byMemory.getOrInsertComputed(memory, () => new LoadedModule(syntax, memory));
}
