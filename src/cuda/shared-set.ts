// A set of handles or addresses that another thread can still read after this one has ended.
const SLOTS_PER_PAGE = 4096;

/** The members of a set. A zero is an empty slot. */
export type Pages = readonly Float64Array[];

export function createSharedNumbers(length: number): Float64Array {
  return new Float64Array(new SharedArrayBuffer(length * Float64Array.BYTES_PER_ELEMENT));
}

export function listMembers(pages: Pages): number[] {
  return pages.flatMap((page) => Array.from(page).filter((member) => member !== 0));
}

export class SharedSet {
  readonly pages: Float64Array[] = [];
  readonly #slots = new Map<number, number>();
  readonly #freeSlots: number[] = [];

  readonly #onNewPage: () => void;

  constructor(onNewPage: () => void) {
    this.#onNewPage = onNewPage;
  }

  add(member: number): void {
    if (this.#freeSlots.length === 0) this.#addPage();
    const slot = this.#freeSlots.pop()!;
    this.#slots.set(member, slot);
    this.#writeSlot(slot, member);
  }

  delete(member: number): void {
    const slot = this.#slots.get(member)!;
    this.#slots.delete(member);
    this.#freeSlots.push(slot);
    this.#writeSlot(slot, 0);
  }

  [Symbol.iterator](): Iterator<number> {
    return this.#slots.keys();
  }

  #writeSlot(slot: number, member: number): void {
    this.pages[Math.floor(slot / SLOTS_PER_PAGE)][slot % SLOTS_PER_PAGE] = member;
  }

  #addPage(): void {
    const first = (this.pages.push(createSharedNumbers(SLOTS_PER_PAGE)) - 1) * SLOTS_PER_PAGE;
    for (let slot = first; slot < first + SLOTS_PER_PAGE; slot++) this.#freeSlots.push(slot);
    this.#onNewPage();
  }
}
