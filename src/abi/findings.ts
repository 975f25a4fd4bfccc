// The rules by which the simulator reports findings. Suppressions and SARIF refer to them by name.
import type { FailureKind } from './errors.js';

export interface RuleDefinition {
  /** The `kind` of the `KernelError` that a violation becomes. */
  readonly kind: FailureKind;
  readonly severity: 'error' | 'warning';
  readonly description: string;
}

function defineError<Kind extends FailureKind>(
  kind: Kind,
  description: string,
): RuleDefinition & { readonly kind: Kind } {
  return { kind, severity: 'error', description };
}

export const FINDING_RULES = {
  race: defineError('race', 'Two threads access the same memory, one writes, and nothing orders them.'),
  'volatile-race': defineError('race', 'Volatile accesses to data are not ordered by a fence or a barrier.'),
  'async-copy': defineError('race', 'The destination of an asynchronous copy is accessed before its wait.'),
  'uninitialized-shared': defineError('uninitialized', 'Shared memory is read before it is written.'),
  'uninitialized-global': defineError('uninitialized', 'Global memory is read before it is written.'),
  'absent-lane': defineError('barrier', 'A shuffle reads a lane that does not participate in it.'),
  'divergent-barrier': defineError('barrier', 'Threads of one block wait at different barriers.'),
  'repeated-arrival': defineError('barrier', 'A warp arrives twice in one phase of a barrier.'),
  'skipped-barrier': {
    kind: 'barrier',
    severity: 'warning',
    description: 'Threads exit without reaching a block barrier that others reach.',
  },
  barrier: defineError('barrier', 'A barrier or a warp collective has invalid operands or participants.'),
  bounds: defineError('bounds', 'An address is out of range, misaligned, null or freed.'),
  assert: defineError('assert', 'An assertion fails, or a thread traps.'),
  deadlock: defineError('deadlock', 'Every thread waits, and none can end the wait.'),
} as const satisfies Record<string, RuleDefinition>;

export type FindingRule = keyof typeof FINDING_RULES;
