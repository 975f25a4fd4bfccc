// One allocation of the program, with where it was made and which of its bytes have been written.
import { basename } from 'node:path';
import type { SourcePosition } from '../../abi/device-function.js';
import { readSourceIfPresent } from '../../internal.js';
import { CudaError } from '../errors.js';
import { formatPosition, type CallSite } from '../host/call-site.js';

export type AllocationKind =
  | 'device'
  | 'managed'
  | 'pinned'
  | 'variable'
  /** From `cudaMallocAsync`. */
  | 'pool'
  /** From a graph node, which makes it live again in each launch of the graph. */
  | 'graph'
  /** From `cudaMalloc` in a kernel. */
  | 'heap'
  /** The program's own memory, after `cudaHostRegister`. */
  | 'registered';

/** Matches the pointer that an allocator sets, as in `cudaMalloc((void **)&data, n)`. */
const ALLOCATED_POINTER = /\bcuda\w*(?:Malloc|Alloc)\w*\s*\([^,&]*&\s*\(?([a-z_](?:[\w.]|->)*)/gi;

/** The value of a byte that nothing has written, so that code that relies on zeros computes a wrong result. */
const UNINITIALIZED_BYTE = 0xcd;

/** Debug information of host code has no columns, so the calls on one line cannot be told apart. */
function nameAllocation(position: SourcePosition): string {
  const sourceLine = readSourceIfPresent(position.file)?.split('\n')[position.line - 1] ?? '';
  const names = Array.from(sourceLine.matchAll(ALLOCATED_POINTER), ([, name]) => name);
  if (names.length === 1) return names[0];
  return `(${names.join(' or ') || `allocation at ${basename(formatPosition(position))}`})`;
}

export class Allocation {
  /** One element for each byte, which is 0 until it is written. Undefined while all bytes count as written. */
  initializedBytes: Uint8Array | undefined;
  /** The call that released the memory. A stream-ordered free sets it when it runs. */
  freeSite: CallSite | undefined;
  /** The address of registered memory in the program. `data` is then a copy for kernels. */
  hostAddress: number | undefined;
  /** Whether a kernel may have the address of registered memory. */
  isMapped = false;
  /** The replay cache's copy of `data`. Whatever writes device memory clears it. */
  currentCopy: Buffer | undefined;
  flags = 0;
  #firstUninitialized = 0;
  #name: string | undefined;

  /** `origin` is the call that allocates it, or the name of a variable. */
  constructor(
    readonly kind: AllocationKind,
    readonly address: number,
    public data: Buffer,
    readonly origin: CallSite | string,
  ) {}

  get isHostMemory(): boolean {
    return this.kind === 'pinned' || this.kind === 'registered';
  }

  get isHostAccessible(): boolean {
    return this.isHostMemory || this.kind === 'managed';
  }

  /** The variable that received the pointer if the source line shows it, else the position of the call. */
  get name(): string {
    const { origin } = this;
    if (typeof origin === 'string') return origin;
    return (this.#name ??= nameAllocation(origin.frames[0]));
  }

  get position(): SourcePosition | undefined {
    return typeof this.origin === 'string' ? undefined : this.origin.frames[0];
  }

  /** Returns the lines of a report that say where the memory was allocated and freed. */
  describeOrigin(): string[] {
    const { origin, freeSite } = this;
    if (typeof origin === 'string') return [];
    return [
      `${this.name} is from ${origin.functionName} at ${origin.formatFrames()}`,
      ...(freeSite
        ? [`${this.name} was freed by ${freeSite.functionName} at ${freeSite.formatFrames()}`]
        : []),
    ];
  }

  assertNotFreed(): void {
    if (this.freeSite)
      throw new CudaError('cudaErrorInvalidValue', `${this.name} has been freed.`, 'use-after-free', this);
  }

  resetContents(): void {
    this.data.fill(UNINITIALIZED_BYTE);
    this.currentCopy = undefined;
    this.initializedBytes = new Uint8Array(this.data.length);
    this.#firstUninitialized = 0;
  }

  markInitialized(offset = 0, bytes = this.data.length): void {
    const { initializedBytes } = this;
    if (bytes === this.data.length) this.initializedBytes = undefined;
    else if (initializedBytes) {
      initializedBytes.fill(1, offset, offset + bytes);
      this.#firstUninitialized = initializedBytes.indexOf(0, this.#firstUninitialized);
      if (this.#firstUninitialized < 0) this.initializedBytes = undefined;
    }
  }

  /** Gives the bytes from `offset` on the `states` of those that they were copied from. */
  copyInitialization(offset: number, states: Uint8Array): void {
    if (!states.includes(0)) return this.markInitialized(offset, states.length);
    // The host's own writes are not observed, so memory that it can access always counts as written.
    if (this.isHostAccessible) return;
    this.initializedBytes ??= new Uint8Array(this.data.length).fill(1);
    this.initializedBytes.set(states, offset);
    this.#firstUninitialized = 0;
  }
}
