// Builds the report of a proved deadlock: which threads wait at which instructions.
import type { Instruction } from '../../ptx/syntax.js';
import { ThreadFault } from '../machine/fault.js';
import type { WarpState } from '../machine/sites.js';
import { countSetBits, findLowestSetBit } from '../semantics/bits.js';
import type { PollStatistics } from './poll-statistics.js';

const MAX_REPORTED_INSTRUCTIONS = 8;

export interface Wait {
  readonly warp: WarpState;
  readonly lanes: number;
  readonly instruction: Instruction;
  readonly kind: 'spin' | 'wait at a block barrier' | 'wait for other lanes';
}

/** The fault belongs to the thread of the first of `waits`. With `polls`, it names the element that a spin reads. */
export function createDeadlockFault(
  cause: string,
  waits: readonly Wait[],
  threadsPerBlock: number,
  polls?: PollStatistics,
): ThreadFault {
  const groups = [...Map.groupBy(waits, (wait) => wait.instruction).values()];
  const participants = groups.slice(0, MAX_REPORTED_INSTRUCTIONS).map((group) => {
    const [{ warp, lanes, instruction, kind }] = group;
    const threadCount = group.reduce((count, wait) => count + countSetBits(wait.lanes), 0);
    const poll = kind === 'spin' ? polls?.findLastPoll(instruction) : undefined;
    const rank = poll?.thread ?? warp.getRank(findLowestSetBit(lanes));
    const action = poll ? `spin on ${poll.element.array}[${poll.element.index}]` : kind;
    return {
      instruction,
      block: Math.floor(rank / threadsPerBlock),
      thread: rank % threadsPerBlock,
      action: threadCount > 1 ? `${action}, one of ${threadCount} threads there` : action,
    };
  });
  const [{ instruction, warp, lanes }] = waits;
  const thread = warp.firstThread + findLowestSetBit(lanes);
  return new ThreadFault('deadlock', `The kernel is in a deadlock: ${cause}`, instruction, thread, {
    participants,
  });
}
