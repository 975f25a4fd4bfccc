// Lowers `speculate`. The function is lowered and optimized once, as a template in which a failed check clears a flag
// instead of failing the thread, and each evaluation is a copy of that template.
import { ARRAY_TYPES } from '../../../abi/scalars.js';
import { Builder, createNumericConstant } from '../../ir/builder.js';
import { createInlineAsm } from '../../ir/inline-asm.js';
import {
  createValue,
  FALSE,
  isFloat,
  TRUE,
  type Block,
  type Instruction,
  type Label,
  type Load,
  type Value,
} from '../../ir/ir.js';
import { cloneBody, flattenInstructions, getResults, rewriteBodies } from '../../ir/walk.js';
import { removeDeadCode } from '../../passes/dead-code.js';
import { shareSums } from '../../passes/share-sums.js';
import { simplifyInstructions } from '../../passes/simplify.js';
import { unrollLoops } from '../../passes/unroll.js';
import type { LoweringContext } from '../context.js';
import { getElements } from '../semantics/members.js';
import { convertValueExactly } from '../semantics/numbers/conversions.js';
import { preventFusion, toScalar } from '../semantics/numbers/scalars.js';
import {
  createConstant,
  createScalar,
  UNDEFINED,
  type AbstractValue,
  type Scalar,
} from '../values/abstract-values.js';

/** A loop prevents speculation, and most of one that indexes a tuple folds away once it is unrolled. */
const MAX_UNROLLED_SIZE = 16_000;
const SPECULATABLE_KINDS = new Set<Instruction['kind']>(['op', 'check', 'if', 'block', 'jump']);

function isSpeculatable(instruction: Instruction): boolean {
  if (instruction.kind === 'load') return instruction.space === 'global';
  if (instruction.kind === 'inlineAsm') return instruction.effect === 'none';
  return SPECULATABLE_KINDS.has(instruction.kind);
}

function getScalars(context: LoweringContext, tuple: AbstractValue): Scalar[] {
  return getElements(context, tuple).map((element) => {
    const scalar = toScalar(context, preventFusion(element));
    return scalar.type === 'wide' ? convertValueExactly(context, scalar, 'f64') : createScalar(scalar.value);
  });
}

/**
 * Returns the optimized instructions of `fn(inputs)`, of which the last holds the results as its `args`. Returns
 * undefined if `fn` assigns an outer variable.
 */
function lowerCall(context: LoweringContext, fn: AbstractValue, inputs: Value[]): Instruction[] | undefined {
  const { flow, tracing, location } = context;
  let hasAssignment = false;
  context.tracing = undefined;
  const lowered = flow.lowerInIsolation(() =>
    flow.lowerSpeculativeCode(
      ({ initialValues }) => {
        const results = context.callValue(fn, [context.bindings.createTuple(inputs.map(createScalar))]);
        const args = getScalars(context, results).map(({ value }) => value);
        context.body.push({ kind: 'result', layout: { kind: 'constant' }, args, location });
        hasAssignment = initialValues.size > 0;
      },
      () => true,
    ),
  );
  [context.tracing, context.location] = [tracing, location];
  if (hasAssignment) return undefined;
  // Without the values that it reports, a failing branch is a single check.
  let body = rewriteBodies(lowered, (list) =>
    list.map((each) => (each.kind === 'check' ? { ...each, args: each.args.slice(0, 1) } : each)),
  );
  for (let round = 0; round < 2; round++) body = simplifyInstructions(removeDeadCode(body));
  return removeDeadCode(shareSums(unrollLoops(removeDeadCode(body), MAX_UNROLLED_SIZE)));
}

/** Returns `load` as a read of constant memory that gives zero unless `condition` holds. */
function createPredicatedLoad({ result, element, args, location }: Load, condition: Value): Instruction {
  const text = [
    `mov.${result.type.replace(/^./, 'b')} $0, 0; @`,
    ` ld.global.nc.${ARRAY_TYPES[element].ptx} $0, [`,
    '];',
  ];
  return createInlineAsm({ text, args: [condition, ...args], results: [result], effect: 'none', location });
}

/**
 * Returns `body` as a block that yields `results` and a flag that holds if no check failed. A check at the top level
 * clears the flag, which disables the later loads, so straight-line code gains no branch. Any other leaves the block.
 */
function createTemplate(builder: Builder, body: Instruction[], results: Value[]): Block {
  const exit: Label = { parameters: [...results, TRUE].map(({ type }) => createValue(type)) };
  const zeros = results.map(({ type }) => (type === 'bool' ? FALSE : createNumericConstant(type, 0)));
  let isValid = TRUE;
  const appendInstructions = (list: Instruction[], isTopLevel: boolean): void => {
    for (const instruction of list) {
      const { args, location } = instruction;
      builder.location = location;
      if (instruction.kind === 'check' && isTopLevel) isValid = builder.emitOpcode('and', isValid, args[0]);
      else if (instruction.kind === 'check') {
        const jump: Instruction = { kind: 'jump', label: exit, args: [...zeros, FALSE], location };
        if (args[0].constant === false) builder.body.push(jump);
        else
          builder.body.push({
            kind: 'if',
            args: [builder.emitOpcode('not', args[0])],
            body: [jump],
            location,
          });
      } else if (instruction.kind === 'load') builder.body.push(createPredicatedLoad(instruction, isValid));
      else if (instruction.kind === 'op') {
        // What a check implied no longer holds after it.
        instruction.result.interval = undefined;
        builder.body.push((instruction.result.definition = { ...instruction, noWrap: false }));
      } else if ('body' in instruction) {
        if ('label' in instruction)
          for (const parameter of instruction.label.parameters) parameter.interval = undefined;
        const nested = builder.collectInstructions(() => appendInstructions(instruction.body, false));
        builder.body.push({ ...instruction, body: nested });
      } else builder.body.push(instruction);
    }
  };
  const { location } = builder;
  appendInstructions(body, true);
  builder.body.push({ kind: 'jump', label: exit, args: [...results, isValid], location });
  return { kind: 'block', label: exit, body: builder.body, args: [], location };
}

/**
 * Moves the operations of `body` on floats that do not depend on `inputs` to the current position, to run once. Those on
 * integers stay: they are cheap, and their results would occupy registers.
 */
function hoistInvariants(context: LoweringContext, body: Instruction[], inputs: Value[]): Instruction[] {
  const varying = new Set(inputs);
  return body.filter((instruction) => {
    const isInvariant =
      instruction.kind === 'op' && instruction.args.every((arg) => isFloat(arg.type) && !varying.has(arg));
    if (isInvariant) context.body.push(instruction);
    else for (const result of getResults(instruction)) varying.add(result);
    return !isInvariant;
  });
}

/** Returns the number of loads in `instructions` whose address may depend on `inputs`. Evaluations share the others. */
function countVaryingLoads(instructions: Instruction[], inputs: Value[]): number {
  const varying = new Set(inputs);
  return instructions.filter((instruction) => {
    const isVarying = instruction.kind === 'block' || instruction.args.some((arg) => varying.has(arg));
    if (isVarying) for (const result of getResults(instruction)) varying.add(result);
    return isVarying && instruction.kind === 'load';
  }).length;
}

export function lowerSpeculate(
  context: LoweringContext,
  [fn = UNDEFINED, prototypes = UNDEFINED]: AbstractValue[],
): AbstractValue {
  const inputs = getScalars(context, prototypes).map(({ value }) => createValue(value.type));
  const body = lowerCall(context, fn, inputs);
  const last = body?.pop();
  // Without a result at its end, every call of `fn` fails.
  if (!body || last?.kind !== 'result') return UNDEFINED;
  const instructions = flattenInstructions(body);
  if (!instructions.every(isSpeculatable)) return UNDEFINED;
  const template = createTemplate(new Builder(context.location), body, last.args);
  template.body = hoistInvariants(context, template.body, inputs);

  const evaluateTemplate = ([tuple = UNDEFINED]: AbstractValue[]): AbstractValue => {
    const values = getElements(context, tuple);
    if (values.length !== inputs.length) {
      throw context.createError(
        `evaluate takes a tuple of ${inputs.length} values, not ${values.length}.`,
        'Pass one value for each prototype that speculate was given.',
      );
    }
    const renamed = new Map(
      inputs.map((input, index) => [input, convertValueExactly(context, values[index], input.type).value]),
    );
    context.body.push(...cloneBody([template], renamed));
    const results = template.label.parameters.map((result) => createScalar(renamed.get(result)!));
    const isValid = results.pop()!;
    return context.bindings.createRecord(
      Object.entries({ results: context.bindings.createTuple(results), isValid }),
      false,
    );
  };
  const loadCount = countVaryingLoads(instructions, inputs);
  const operands = new Set([...instructions, last].flatMap(({ args }) => args));
  const members: Record<string, AbstractValue> = {
    evaluate: { kind: 'builtin', maxArguments: 1, call: evaluateTemplate },
    canFail: createConstant(instructions.some(({ kind }) => kind === 'check')),
    isInputUsed: context.bindings.createTuple(inputs.map((input) => createConstant(operands.has(input)))),
    operationCount: createConstant(instructions.length - loadCount),
    loadCount: createConstant(loadCount),
  };
  return context.bindings.createRecord(Object.entries(members), false);
}
