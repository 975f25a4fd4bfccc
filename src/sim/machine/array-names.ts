// Maps an address to an array name and an element index, for reports.
import type { Address, ArrayElement, EntryPoint } from '../../abi/backend.js';
import { demangleVariableName } from '../../ptx/demangler.js';
import { SEGMENT_SPAN, SHARED_WINDOW } from './memory.js';

/** The name of the memory that holds the library's own barriers and other scratch data. */
export const SCRATCH = 'scratch memory';
export const UNNAMED = 'an allocation';

/** A `.shared` or module variable. */
export interface NamedVariable {
  readonly name: string;
  /** A generic address. */
  readonly address: number;
}

interface NamedArray extends NamedVariable {
  readonly isWritten: boolean;
  readonly isEmpty?: boolean;
}

export class ArrayNames {
  /** In order of preference, among arrays that start at the same address. */
  readonly #arrays: NamedArray[] = [];
  readonly #variables: readonly NamedVariable[];
  readonly #findAllocationName: (address: Address) => string | undefined;

  constructor(
    { parameters, dynamicShared }: NonNullable<EntryPoint['checked']>,
    values: DataView,
    variables: readonly NamedVariable[],
    dynamicSharedStart: number,
    findAllocationName: (address: Address) => string | undefined,
  ) {
    this.#findAllocationName = findAllocationName;
    this.#variables = variables;
    parameters.forEach(({ name, role, offset, written = false }, index) => {
      const next = parameters.at(index + 1);
      const isEmpty = next?.role === 'length' && values.getInt32(next.offset, true) === 0;
      const isShared = role === 'offset' && dynamicShared.some(({ parameter }) => parameter === index);
      if (isShared) {
        const address = SHARED_WINDOW * SEGMENT_SPAN + dynamicSharedStart + values.getUint32(offset, true);
        this.#arrays.push({ name, address, isWritten: true, isEmpty });
      } else if (role === 'offset') {
        const control = parameters.find((item) => item.role === 'control');
        const start = control ? Number(values.getBigUint64(control.offset, true)) : NaN;
        this.#arrays.push({
          name,
          address: start + values.getUint32(offset, true),
          isWritten: true,
          isEmpty,
        });
      } else if (role === 'address' || role === 'control') {
        const address = Number(values.getBigUint64(offset, true));
        const title = role === 'control' ? SCRATCH : /^\d/.test(name) ? `argument ${name}` : name;
        this.#arrays.push({ name: title, address, isWritten: written || role === 'control', isEmpty });
      }
    });
  }

  /** Whether `segment` holds argument arrays, and the kernel writes none of them. */
  isReadOnly(segment: number): boolean {
    const arraysInSegment = this.#arrays.filter(
      ({ address }) => Math.floor(address / SEGMENT_SPAN) === segment,
    );
    return arraysInSegment.length > 0 && arraysInSegment.every(({ isWritten }) => !isWritten);
  }

  /** Returns the element at `offset` in `segment`, for elements of `2 ** shift` bytes. */
  findElement(segment: number, offset: number, shift: number): ArrayElement {
    const { name, start } = this.findEnclosingArray(segment, offset);
    return { array: name, index: Math.floor((offset - start) / 2 ** shift) };
  }

  /** Returns the last array that starts at or before `offset` in `segment`. */
  findEnclosingArray(segment: number, offset: number): { name: string; start: number } {
    const base = segment * SEGMENT_SPAN;
    const allocationName = this.#findAllocationName(base);
    if (allocationName !== undefined) return { name: allocationName, start: 0 };
    const candidates = [
      ...this.#arrays
        .filter(({ isEmpty }) => !isEmpty)
        .sort((a, b) => Number(b.isWritten) - Number(a.isWritten)),
      ...this.#variables.map((variable) => ({ ...variable, name: demangleVariableName(variable.name) })),
      { name: segment === SHARED_WINDOW ? 'shared memory' : UNNAMED, address: base },
    ];
    const { name, address } = candidates
      .filter((item) => item.address <= base + offset)
      .reduce((best, item) => (item.address > best.address ? item : best));
    return { name, start: address - base };
  }
}
