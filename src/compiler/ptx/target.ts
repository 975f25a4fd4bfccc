// Finds the oldest PTX version and GPU that a kernel's instructions allow, so that the oldest drivers accept it.
import type { PtxTarget } from '../../abi/primitives.js';
import type { ScannedInstruction } from '../../ptx/index.js';
import type { Instruction, KernelIr } from '../ir/ir.js';

/** Sufficient for everything but inline PTX and polls of the host's abort flag. */
const OLDEST_TARGET: PtxTarget = { version: 6.0, sm: 70 };
/** A poll of the host's abort flag uses `activemask`. */
const STOPPABLE_TARGET: PtxTarget = { version: 6.2, sm: 70 };

/**
 * `[pattern, version, sm]`. A pattern is a list of terms that must all match an instruction. A term lists alternatives
 * for its name, one of its modifiers or one of its types. A requirement for anything else is the third argument of `ptx`.
 */
const REQUIREMENT_ROWS: readonly (readonly [pattern: string, version: number, sm: number])[] = [
  ['activemask', 6.2, 70],
  ['atom|red f16x2', 6.2, 70],
  ['atom|red f16|b16', 6.3, 70],
  ['nanosleep', 6.3, 70],
  ['mma', 6.4, 70],
  ['abs f16|f16x2', 6.5, 70],
  ['set u16|s16|u32|s32 f16|f16x2', 6.5, 70],
  ['cvt pack', 6.5, 72],
  ['cvt pack u4|s4|u2|s2', 6.5, 75],
  ['ldmatrix', 6.5, 75],
  ['mma m16n8k8|m8n8k16|m8n8k32', 6.5, 75],
  ['mma m8n8k128', 7.0, 75],
  ['tanh', 7.0, 75],
  ['ex2 f16|f16x2', 7.0, 75],
  ['redux|mbarrier|NaN|relu|tf32|bf16|bf16x2', 7.0, 80],
  ['cp async', 7.0, 80],
  ['min|max f16|f16x2', 7.0, 80],
  ['cvt f16x2 f32', 7.0, 80],
  ['mma f64|m16n8k16|m16n8k32|m16n8k64|m16n8k128|m16n8k256', 7.0, 80],
  ['mma and', 7.1, 80],
  ['mbarrier parity', 7.1, 80],
  ['cvt:f32 bf16', 7.1, 80],
  ['xorsign', 7.2, 86],
  ['L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate', 7.4, 70],
  ['L2::64B|L2::128B', 7.4, 75],
  ['L2::256B|L2::cache_hint|L2::evict_normal|L2::evict_first|L2::evict_last', 7.4, 80],
  ['createpolicy|discard|applypriority', 7.4, 80],
  ['proxy', 7.5, 70],
  ['bmsk|szext', 7.6, 70],
  ['shared::cta', 7.8, 70],
  ['bar|barrier cta', 7.8, 70],
  ['movmatrix', 7.8, 75],
  ['cluster|shared::cluster|mapa|getctarank|griddepcontrol|stmatrix|try_wait', 7.8, 90],
  ['add|sub|mul|set|setp|tanh|ex2|atom|red bf16|bf16x2', 7.8, 90],
  ['cvt bf16 f16|f64|u8|s8|u16|s16|u32|s32|u64|s64', 7.8, 90],
  ['cvt tf32 rn|rz', 7.8, 90],
  ['mma f64 m16n8k4|m16n8k8|m16n8k16', 7.8, 90],
  ['elect|bulk|expect_tx|complete_tx|u16x2|s16x2', 8.0, 90],
  ['proxy async', 8.0, 90],
  ['min|max relu', 8.0, 90],
  ['satfinite', 8.1, 70],
  ['e4m3x2|e5m2x2', 8.1, 89],
  ['atom|red v2|v4|v8', 8.1, 90],
  ['mmio', 8.2, 70],
  ['b128', 8.3, 70],
  ['atom b128', 8.3, 90],
  ['mma e4m3|e5m2', 8.4, 89],
];

const REQUIREMENTS = REQUIREMENT_ROWS.map(([pattern, version, sm]) => ({
  terms: pattern.split(' ').map((term) => new Set(term.split('|'))),
  target: { version, sm },
}));

const CLUSTER_REGISTER = /^%(n?cluster|is_explicit_cluster)/;
const CLUSTER_TARGET: PtxTarget = { version: 7.8, sm: 90 };

function getStatementTargets({ opcode, names }: ScannedInstruction): PtxTarget[] {
  // The extra word, such as `cvt:f32`, lets a pattern tell the destination type from the source type.
  const words = [...opcode.text.split('.'), `${opcode.name}:${opcode.type}`];
  const targets = REQUIREMENTS.filter(({ terms }) =>
    terms.every((term) => words.some((word) => term.has(word))),
  ).map(({ target }) => target);
  return names.some((name) => CLUSTER_REGISTER.test(name)) ? [...targets, CLUSTER_TARGET] : targets;
}

/** `instructions` lists the whole of `kernel`, at every depth. */
export function getRequiredTarget(kernel: KernelIr, instructions: readonly Instruction[]): PtxTarget {
  const blocks = instructions.filter((instruction) => instruction.kind === 'inlineAsm');
  // Unrolled copies of one block share their statements.
  const statements = new Set(blocks.flatMap((asm) => asm.statements));
  return [
    ...statements.values().flatMap(getStatementTargets),
    ...blocks.flatMap((asm) => asm.requiredTarget ?? []),
  ].reduce(
    (a, b) => ({ version: Math.max(a.version, b.version), sm: Math.max(a.sm, b.sm) }),
    kernel.entryAbortSite ? STOPPABLE_TARGET : OLDEST_TARGET,
  );
}
