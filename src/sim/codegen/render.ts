// Wraps the code of each superblock in a loop over lanes, and compiles all of a kernel's superblocks into functions.
import { setFlagsFromString } from 'node:v8';
import type { Instruction, Register } from '../../ptx/syntax.js';
import type { SiteLists } from '../analysis/access-sites.js';
import { createAddressFault, createRangeFault, describeLaneAccess } from '../detectors/invalid-access.js';
import { ThreadFault } from '../machine/fault.js';
import { launchMemory } from '../machine/launch-memory.js';
import { UNMAPPED, type Memory } from '../machine/memory.js';
import { ATOMIC_OPERANDS, updateAtomically } from '../machine/system-atomics.js';
import type { Step } from '../machine/warp.js';
import { READ_QUEUE, READ_QUEUE_LENGTH } from '../memory-model/read-filter.js';
import { STALE_VALUE } from '../memory-model/stale-values.js';
import { helpers } from '../semantics/helpers.js';
import type { Exit, LaneCode } from './lane-code.js';
import { systemCalls } from './system-calls.js';

/**
 * Returns the source of the `Step` with number `index`. `liveAt` holds the live registers at the start of each step.
 */
export function renderStep(code: LaneCode, index: number, liveAt: readonly ReadonlySet<Register>[]): string {
  const { exits } = code;
  const getMaskName = (exit: Exit): string => `leaving${exits.indexOf(exit)}`;
  const savedPredicates = new Set<number>();

  function saveRegisters({ target, written }: Exit): string[] {
    const needed = [...written].filter(([register]) => target !== undefined && liveAt[target].has(register));
    return needed.flatMap(([register, { bits, float }]) => {
      if (!bits) return `${code.getFloatSlot(register)} = ${float};`;
      if (register.width > 1)
        return code.getWordSlots(register).map((cell, half) => `${cell} = ${bits[half]};`);
      const slot = code.layout.getSlot(register);
      savedPredicates.add(slot);
      return `if (${bits[0]}) predicate${slot} |= bit; else predicate${slot} &= ~bit;`;
    });
  }

  function renderDispatch(exit: Exit): string {
    const lanes = getMaskName(exit);
    if (exit.target === undefined) return `if (${lanes} !== 0) warp.exitLanes(${lanes});`;
    return `if (${lanes} !== 0) warp.${exit.target > index ? 'jumpToStep' : 'takeBackEdge'}(${exit.target}, ${lanes});`;
  }

  const loopBody = code.body.flatMap((part) => {
    if (typeof part === 'string') return part;
    if (part.condition === undefined) return saveRegisters(part);
    const leaveStatement = `${getMaskName(part)} |= bit; lanes ^= bit; continue;`;
    return [`if (${part.condition}) {`, ...saveRegisters(part), leaveStatement, '}'];
  });
  const loop = [
    'for (let rest = lanes; rest !== 0; ) {',
    'const bit = rest & (~rest + 1), lane = 31 - clz32(bit);',
    'rest ^= bit;',
    code.laneEpilogue,
    ...loopBody,
    '}',
    code.laneEpilogue,
  ];
  return [
    `function step${index}(warp, lanes) {`,
    ...code.prologue,
    ...exits.map((exit) => `let ${getMaskName(exit)} = 0;`),
    ...code.maskExits.map(
      (exit) => `${getMaskName(exit)} = lanes & ${exit.mask}; lanes ^= ${getMaskName(exit)};`,
    ),
    ...[...savedPredicates].map((slot) => `let predicate${slot} = warp.predicates[${slot}];`),
    ...(loopBody.length > 0 ? loop : []),
    ...[...savedPredicates].map((slot) => `warp.predicates[${slot}] = predicate${slot};`),
    `${getMaskName(exits[exits.length - 1])} = lanes;`,
    ...exits.map(renderDispatch),
    '}',
  ].join('\n');
}

let kernelCount = 0;

export function evaluateSteps(
  sources: readonly string[],
  instructions: readonly Instruction[],
  memory: Memory,
  sites: SiteLists | undefined,
): Step[] {
  const scope = {
    ...helpers,
    instructions,
    memory,
    segments: memory.segments,
    UNMAPPED,
    sites,
    launchMemory,
    systemCalls,
    ThreadFault,
    STALE_VALUE,
    ATOMIC_OPERANDS,
    updateAtomically,
    READ_QUEUE,
    READ_QUEUE_LENGTH,
    createAddressFault,
    createRangeFault,
    describeLaneAccess,
  };
  // V8 folds the scope into constants only in functions that it has compiled once, so each source must be unique.
  const source = `'use strict';
    const { ${Object.keys(scope).join(', ')} } = scope;
    return [${sources.join(',\n')}];
    //# sourceURL=warpstep-kernel-${kernelCount++}`;
  return compileWithoutCache(source)(scope);
}

/** V8's compilation cache would retain each kernel's code long after its last use, and grow the heap by gigabytes. */
function compileWithoutCache(source: string): (scope: object) => Step[] {
  setFlagsFromString('--no-compilation-cache');
  try {
    // oxlint-disable-next-line typescript/no-implied-eval -- see `LaneCode` for why the text is safe
    return new Function('scope', source) as (scope: object) => Step[];
  } finally {
    setFlagsFromString('--compilation-cache');
  }
}
