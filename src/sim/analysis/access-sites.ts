// Derives from each load, store, atomic and fence the properties that the memory model depends on.
import type { Instruction } from '../../ptx/syntax.js';
import type { AccessSite, FenceSite, LoadPurpose, ReadReach } from '../memory-model/access-site.js';
import type { DataFlow } from './data-flow.js';
import { ASYNC_STORE, isAtomic, isCompareExchange, isStrongAccess } from './instruction-kinds.js';

export interface SiteLists {
  readonly accesses: AccessSite[];
  readonly fences: FenceSite[];
  /** Set if checks are on. */
  readonly flow: DataFlow | undefined;
  /** Set if checks are on. */
  readonly findReach: ((load: Instruction) => ReadReach) | undefined;
  /** Set if checks are on. */
  readonly loadPurposes: ReadonlyMap<Instruction, LoadPurpose> | undefined;
  /** CUB reads padding and one element past the end, and discards them in ways that data-flow analysis cannot prove. */
  readonly isFromCub: (instruction: Instruction) => boolean;
}

/** A simulated cluster is a single block, and an access that names no scope has device scope. */
function isDeviceScoped({ opcode: { scope } }: Instruction): boolean {
  return scope !== 'cta' && scope !== 'cluster';
}

/** Describes the access of `bytes` bytes by `instruction`, as the next site in `sites`. */
export function createAccessSite(
  instruction: Instruction,
  sites: SiteLists | undefined,
  bytes: number,
  elementBytes: number,
): AccessSite {
  const { name, order, modifiers } = instruction.opcode;
  const kind = isAtomic(instruction) ? 'update' : name === 'st' ? 'store' : 'load';
  const isStrong =
    isStrongAccess(instruction) || (kind === 'load' && sites?.flow?.isSpeculativeRead(instruction) === true);
  return {
    index: sites?.accesses.length ?? 0,
    instruction,
    kind,
    isStrong,
    isVolatile: order === 'volatile',
    purpose: sites?.loadPurposes?.get(instruction),
    isAsync: modifiers.includes(ASYNC_STORE),
    acquires: order === 'acquire' || order === 'acq_rel',
    releases: order === 'release' || order === 'acq_rel',
    hasDeviceScope: isStrong && isDeviceScoped(instruction),
    returnsValue: name !== 'st' && name !== 'red',
    isCompareExchange: isCompareExchange(instruction),
    // Cooperative groups initialize each bit of a barrier with `red.and`.
    isExchange: modifiers.includes('exch') || (name === 'red' && modifiers.includes('and')),
    isFieldStore: isStrong && kind === 'load' && sites?.flow?.isFieldStore(instruction) === true,
    canDiscardValue:
      kind === 'load' &&
      (sites?.flow?.canDiscardValue(instruction) === true || sites?.isFromCub(instruction) === true),
    reach: sites?.findReach?.(instruction) ?? 'grid',
    shift: Math.log2(elementBytes),
    bytes,
  };
}

/** `membar` is `fence.sc`, and a fence that names no order is `fence.acq_rel`. */
export function createFenceSite(instruction: Instruction): FenceSite {
  const { name, order } = instruction.opcode;
  return {
    acquires: order !== 'release',
    releases: order !== 'acquire',
    hasDeviceScope: isDeviceScoped(instruction),
    isSequential: name === 'membar' || order === 'sc',
  };
}
