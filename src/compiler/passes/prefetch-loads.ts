// Between barriers, a round takes as long as its longest chain of dependent accesses. A loop over a frontier starts that
// chain with two: the frontier's length, and then its first element. This pass requests both at once.
import { HINT_REGISTERS } from '../../abi/simulator-hints.js';
import { Builder } from '../ir/builder.js';
import { createInlineAsm } from '../ir/inline-asm.js';
import { createValue, isSameValue, type Instruction, type Operation, type Value } from '../ir/ir.js';
import { flattenInstructions } from '../ir/walk.js';
import { findDependencies } from '../analysis/dependencies.js';
import { InvariantHoister } from '../analysis/invariants.js';
import { matchInductionVariable, matchLoopForm, type LoopForm } from '../analysis/loop-form.js';

const BYTE = HINT_REGISTERS.prefetchedByte;
/** Any value but 0, which a skipped load gives, would do. */
const RARE_BYTE = 0xa5;

interface Prefetch {
  readonly request: Instruction[];
  readonly wait: Instruction[];
}

function emitAsm(builder: Builder, text: string[], args: Value[], results: Value[] = []): void {
  builder.body.push(createInlineAsm({ text, args, results, effect: 'volatile', location: builder.location }));
}

/** Returns the conditions that the checks of `list` make known, except for the bounds test of `element` itself. */
function listPreconditions(list: readonly Instruction[], element: Operation): Value[] {
  const isBoundsTest = ({ definition }: Value): boolean =>
    definition?.op === 'ult' &&
    definition.args.every((arg, index) => isSameValue(arg, element.args[index + 1]));
  return list.flatMap((each) =>
    each.kind === 'check' && !each.isIsolated && !isBoundsTest(each.args[0]) ? [each.args[0]] : [],
  );
}

/**
 * If the first iteration of `form` starts with a load of a global array, returns code that brings that element into the
 * L1 cache. PTX's `prefetch` has no such effect, so this loads a byte. ptxas removes a load whose result is unused, so
 * the byte then decides whether a harmless instruction runs.
 */
function createPrefetch(form: LoopForm): Prefetch | undefined {
  const { loop } = form;
  const variable = matchInductionVariable(form);
  const load = form.rest.find(({ kind }) => kind !== 'op' && kind !== 'check');
  const element = load?.kind === 'load' && load.space === 'global' ? load.args[0].definition : undefined;
  if (!variable || element?.op !== 'elementAddress') return undefined;
  const [request, wait] = [new Builder(element.location), new Builder(element.location)];
  const firstIteration = new Map([[loop.label.parameters[variable.index], loop.args[variable.index]]]);
  const hoister = new InvariantHoister(request, loop, firstIteration);
  // The loop may run no iteration, and the address was simplified under its exit test and its checks. So the array must
  // not depend on the counter, and the load runs only if the checks pass.
  const arrayHoister = new InvariantHoister(request, loop);
  const operands = [
    ...element.args.map((arg, position) => (position === 1 ? hoister : arrayHoister).hoistInvariant(arg)),
    ...listPreconditions(form.rest.slice(0, form.rest.indexOf(load!)), element).map((condition) =>
      hoister.hoistInvariant(condition),
    ),
  ];
  if (!operands.every((operand) => operand !== undefined)) return undefined;
  const [base, index, length, elementBytes, ...preconditions] = operands;
  const address = request.emitOperation('scaledAdd', 'u64', [base, index, elementBytes], false);
  const byte = createValue('u32');
  const text = [
    `.reg .b32 ${BYTE};\nmov.b32 ${BYTE}, 0;\n@`,
    ` ld.relaxed.cta.global.u8 ${BYTE}, [`,
    `];\nmov.b32 $0, ${BYTE};`,
  ];
  const isInBounds = request.emitOpcode('ult', index, length);
  const isValid = preconditions.reduce((all, each) => request.emitOpcode('and', all, each), isInBounds);
  emitAsm(request, text, [isValid, address], [byte]);
  emitAsm(wait, ['@', ' prefetch.global.L2 [', '];'], [wait.emitOpcode('eq', byte, RARE_BYTE), address]);
  return { request: request.body, wait: wait.body };
}

/** Adds a prefetch for the loop of `form` to `before`, the code before it, if that ends with the load of its length. */
function addPrefetch(before: Instruction[], form: LoopForm): Instruction[] {
  const position = before.findLastIndex(({ kind }) => kind !== 'op');
  const [access, ...operations] = before.slice(position);
  if (position < 0 || !('space' in access) || access.space !== 'global') return before;
  const needsAccess = (users: Instruction[]): boolean =>
    findDependencies([access, ...operations, ...form.header], users).includes(access);
  const prefetch = needsAccess([form.exit]) ? createPrefetch(form) : undefined;
  if (!prefetch || needsAccess(prefetch.request)) return before;
  const { request, wait } = prefetch;
  const reordered = new Set([...findDependencies(operations, request), ...request, ...operations]);
  return [...before.slice(0, position + 1), ...reordered, ...wait];
}

export function prefetchLoads(body: Instruction[], isBetweenBarriers = false): Instruction[] {
  let out: Instruction[] = [];
  for (const each of body) {
    if ('body' in each) {
      const [first] = each.body;
      const form =
        isBetweenBarriers && each.kind === 'block' && first.kind === 'loop' && matchLoopForm(first);
      if (form) out = addPrefetch(out, form);
      const hasBarrier = (): boolean => flattenInstructions(each.body).some(({ kind }) => kind === 'barrier');
      each.body = prefetchLoads(each.body, isBetweenBarriers || (each.kind === 'loop' && hasBarrier()));
    }
    out.push(each);
  }
  return out;
}
