// Groups checks so that they share one branch before the accesses that they guard. A branch between two loads would
// delay the second until the first had completed. Checks keep their order, and none moves past a barrier, a log line or
// an atomic other than a relaxed load.
import { findDependencies } from '../analysis/dependencies.js';
import { Builder } from '../ir/builder.js';
import type { Block, Check, Instruction, Load, Value } from '../ir/ir.js';
import { flattenInstructions, getOperands, getResults } from '../ir/walk.js';

/** The values that a group guards stay in registers until after its branch, which limits its size. */
const MAX_GROUP_SIZE = 24;
/** ptxas predicates a branch of up to about this many instructions, if it contains no checks. */
const MAX_PREDICATED = 32;
const MAX_KEPT_SLOTS = 16;

function isDynamicCheck(instruction: Instruction): instruction is Check {
  return instruction.kind === 'check' && instruction.args[0].constant === undefined;
}

function isAccessOrOperation({ kind }: Instruction): boolean {
  return kind === 'op' || kind === 'load' || kind === 'store';
}

/** Whether `instruction` is a relaxed atomic load, or inline PTX that consists of those. It orders no other memory. */
function isRelaxedLoad(instruction: Instruction): boolean {
  if (instruction.kind === 'atomic')
    return instruction.operation === 'load' && instruction.order === 'relaxed';
  return (
    instruction.kind === 'inlineAsm' &&
    instruction.statements.every(({ opcode }) => opcode.name === 'ld' && opcode.modifiers.includes('relaxed'))
  );
}

/**
 * ptxas sinks a load below a branch unless both paths use it, where it would start only once the branch's own loads had
 * completed. This adds the result of `load` to the failure record of `check`, which keeps it above.
 */
function keepLoadAbove(check: Check, { result }: Load): void {
  if (check.args.length < MAX_KEPT_SLOTS && !check.args.includes(result))
    check.args = [...check.args, result];
}

/** Whether `instruction` is a small branch that contains only operations, loads and stores. */
function isPredicableBranch(instruction: Instruction): boolean {
  if (instruction.kind !== 'block' || instruction.body.length > MAX_PREDICATED) return false;
  const isStraightLineInstruction = (inner: Instruction): boolean =>
    isAccessOrOperation(inner) ||
    inner.kind === 'if' ||
    (inner.kind === 'jump' && inner.label === instruction.label);
  return flattenInstructions(instruction.body).every(isStraightLineInstruction);
}

/**
 * If `block` is a small two-way branch with a global load, moves its checks before it, each under its arm's condition.
 */
function hoistChecksFromBranch(block: Block): Instruction[] {
  const [branch, ...otherwise] = block.body;
  if (branch.kind !== 'if' || branch.body.length + otherwise.length > MAX_PREDICATED) return [block];
  const arms = [branch.body, otherwise];
  if (!arms.flat().some((each) => each.kind === 'load' && each.space === 'global')) return [block];
  const builder = new Builder(block.location);
  const rests = arms.map((arm, index) => {
    const checks = arm.filter(isDynamicCheck);
    const hoisted = new Set([...findDependencies(arm, checks), ...checks]);
    const unless =
      index === 0 && checks.length > 0 ? builder.emitOpcode('not', branch.args[0]) : branch.args[0];
    for (const each of arm)
      if (hoisted.has(each)) builder.body.push(each.kind === 'check' ? { ...each, unless } : each);
    return arm.filter((each) => !hoisted.has(each));
  });
  const plain = { ...block, body: [{ ...branch, body: rests[0] }, ...rests[1]] };
  const isPredicableInstruction = (each: Instruction): boolean =>
    each.kind === 'op' ? each.op !== 'div' && each.op !== 'rem' : each.kind === 'check';
  const hasConditionalCheck = arms.flat().some((each) => each.kind === 'check' && each.unless);
  return !hasConditionalCheck && builder.body.every(isPredicableInstruction) && isPredicableBranch(plain)
    ? [...builder.body, plain]
    : [block];
}

/** Moves each check of `body` above the loads, stores and plain branches on which it does not depend. */
function hoistChecks(body: readonly Instruction[]): Instruction[] {
  const out: Instruction[] = [];
  let [passed, checks]: [Instruction[], number] = [[], 0];
  const flushPendingChecks = (): void => {
    for (const instruction of passed) out.push(instruction);
    [passed, checks] = [[], 0];
  };
  for (const instruction of body.flatMap((each) =>
    each.kind === 'block' ? hoistChecksFromBranch(each) : [each],
  )) {
    if (!isDynamicCheck(instruction)) {
      passed.push(instruction);
      if (
        !isAccessOrOperation(instruction) &&
        !isRelaxedLoad(instruction) &&
        !isPredicableBranch(instruction)
      )
        flushPendingChecks();
      continue;
    }
    const sources = new Set(findDependencies(passed, [instruction]));
    if (++checks > MAX_GROUP_SIZE || [...sources].some(({ kind }) => kind !== 'op')) flushPendingChecks();
    else {
      for (const source of sources) out.push(source);
      passed = passed.filter((each) => !sources.has(each));
    }
    out.push(instruction);
  }
  flushPendingChecks();
  return out;
}

/** Orders a scheduling region of operations, loads and checks, so that checks on loaded values also share branches. */
function scheduleRegion(instructions: Instruction[]): Instruction[] {
  /** The length of the longest chain of dependent loads that each value needs. */
  const depths = new Map<Value, number>();
  const levels: { checks: Check[]; loads: Load[] }[] = [];
  const getLevel = (depth: number): (typeof levels)[number] => {
    while (levels.length <= depth) levels.push({ checks: [], loads: [] });
    return levels[depth];
  };
  let [checkDepth, loadDepth] = [0, 0];
  /** The conditions of the checks that only an isolated check delays. A load can run earlier, predicated on them. */
  let pendingConditions: Value[] = [];
  const region = instructions.map((original) => {
    let instruction = original;
    let depth = Math.max(0, ...getOperands(original).map((arg) => depths.get(arg) ?? 0));
    if (original.kind === 'check') {
      getLevel((checkDepth = Math.max(depth, checkDepth))).checks.push(original);
      if (original.isIsolated) return original;
      loadDepth = original.unless ? checkDepth : Math.max(depth, loadDepth);
      pendingConditions = loadDepth < checkDepth ? [...pendingConditions, original.args[0]] : [];
    } else if (original.kind === 'load') {
      if (!original.proven) depth = Math.max(depth, loadDepth);
      if (!original.proven && depth < checkDepth) instruction = { ...original, onlyIf: pendingConditions };
      const passed =
        depth < checkDepth ? levels[checkDepth].checks.find((check) => check.isIsolated) : undefined;
      if (passed) keepLoadAbove(passed, original);
      getLevel(depth++).loads.push(instruction as Load);
    }
    for (const result of getResults(original)) depths.set(result, depth);
    return instruction;
  });
  for (let depth = 1; depth <= checkDepth; depth++) {
    const { checks } = levels[depth];
    const needed = new Set(findDependencies(region, checks));
    for (const load of checks.length > 0 ? levels[depth - 1].loads : [])
      if (load.space === 'global' && !needed.has(load)) keepLoadAbove(checks[0], load);
  }
  const groups = levels
    .slice(0, checkDepth + 1)
    .flatMap(({ checks, loads }) => [checks, loads])
    .slice(0, -1);
  return [
    ...new Set([...groups.flatMap((group) => [...findDependencies(region, group), ...group]), ...region]),
  ];
}

/** A fallback loop is left as it is, apart from its inner loops: a group of checks would take registers from its fast copy. */
export function scheduleChecks(body: Instruction[], isInFallback = false): Instruction[] {
  for (const each of body)
    if ('body' in each)
      each.body = scheduleChecks(each.body, each.kind === 'loop' ? Boolean(each.isFallback) : isInFallback);
  return isInFallback ? body : scheduleList(body);
}

function scheduleList(body: Instruction[]): Instruction[] {
  if (!body.some(({ kind }) => kind === 'check' || kind === 'block')) return body;
  const regions: Instruction[][] = [];
  let [region, checks]: [Instruction[], number] = [[], 0];
  const flushPendingChecks = (): void => {
    regions.push(checks > 0 ? scheduleRegion(region) : region);
    [region, checks] = [[], 0];
  };
  for (const instruction of hoistChecks(body)) {
    const isMovable = instruction.kind === 'op' || instruction.kind === 'load' || isDynamicCheck(instruction);
    if (!isMovable || checks > MAX_GROUP_SIZE) flushPendingChecks();
    region.push(instruction);
    if (!isMovable) flushPendingChecks();
    else if (instruction.kind === 'check') checks++;
  }
  flushPendingChecks();
  return regions.flat();
}
