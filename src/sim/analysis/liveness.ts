// Liveness analysis: finds the registers that each step reads from earlier steps. All others stay JavaScript locals.
import { PtxError } from '../../abi/backend.js';
import type { Register } from '../../ptx/syntax.js';

/** Bounds the time and memory of the analysis, which grow with the product of registers and steps. */
const MAX_LIVE_ENTRIES = 4_000_000;

export interface Flow {
  readonly inputs: ReadonlySet<Register>;
  readonly exits: readonly {
    readonly target: number | undefined;
    readonly written: { has(register: Register): boolean };
  }[];
}

export function findLiveRegisters(flows: readonly Flow[]): Set<Register>[] {
  const predecessors = flows.map((): { from: number; exit: Flow['exits'][number] }[] => []);
  flows.forEach(({ exits }, from) => {
    for (const exit of exits) if (exit.target !== undefined) predecessors[exit.target].push({ from, exit });
  });

  const liveAt = flows.map(({ inputs }) => new Set(inputs));
  const pending = flows.flatMap(({ inputs }, step) => [...inputs].map((register) => ({ step, register })));
  for (let use = pending.pop(), count = 0; use; use = pending.pop()) {
    if (++count > MAX_LIVE_ENTRIES)
      throw new PtxError('The kernel keeps too many registers across too many branches for the simulator.');
    const { step, register } = use;
    for (const { from, exit } of predecessors[step]) {
      if (exit.written.has(register) || liveAt[from].has(register)) continue;
      liveAt[from].add(register);
      pending.push({ step: from, register });
    }
  }
  return liveAt;
}
