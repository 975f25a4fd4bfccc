// Strip mining: splits a loop into strips of iterations, and polls the abort flag only between them. A counted loop then
// runs the same instructions as without checks, and any other loop also counts its iterations.
import { INTEGER_LIMITS } from '../../../abi/scalars.js';
import { Builder, createNumericConstant } from '../../ir/builder.js';
import { ControlBuilder } from '../../ir/control-builder.js';
import { isCollective } from '../../ir/effects.js';
import {
  createValue,
  type Instruction,
  type KernelIr,
  type Label,
  type Loop,
  type Value,
} from '../../ir/ir.js';
import { cloneBody, flattenInstructions } from '../../ir/walk.js';
import { getOwnInterval } from '../../analysis/intervals.js';
import { hoistCounter, InvariantHoister } from '../../analysis/invariants.js';
import { matchLoopForm, type LoopForm } from '../../analysis/loop-form.js';
import { MAX_RECONVERGENCE_DEPTH, ReconvergenceAnalysis } from '../../analysis/reconvergence.js';
import { MAX_SHORT_SIZE } from '../polls.js';

const MAX_ITERATIONS_PER_STRIP = 256;
/** This is also the length of a strip that contains loops, each of which may run almost a strip without a poll. */
const MIN_ITERATIONS_PER_STRIP = 16;
/** The most that the loop over the strips and its poll add to the reconvergence depth. */
const ADDED_DEPTH = 2;

/** Changes `form` to exit at the end of a strip that starts from `carried`, and returns the arguments of its loop. */
type StripLimiter = (carried: Value[]) => Value[];

/** Returns the number of iterations in a strip of `form`, or undefined if it must poll in each iteration. */
function chooseStripLength({ instructions }: LoopForm): number | undefined {
  const loops = instructions.filter((each) => each.kind === 'loop');
  const isDeep = loops.some(({ body }) =>
    flattenInstructions(body).some((each) => each.kind === 'loop' && each.abortSite),
  );
  if (isDeep || instructions.some((each) => each.kind === 'poll' || isCollective(each))) return undefined;
  const fitting = 2 ** Math.floor(Math.log2(MAX_SHORT_SIZE / instructions.length));
  if (fitting < MIN_ITERATIONS_PER_STRIP) return undefined;
  return loops.length > 0 ? MIN_ITERATIONS_PER_STRIP : Math.min(fitting, MAX_ITERATIONS_PER_STRIP);
}

/** If the exit test of `form` compares a counter with a limit, returns a limiter that lowers that limit. */
function limitCounter(builder: Builder, form: LoopForm, iterationCount: number): StripLimiter | undefined {
  const counter = hoistCounter(new InvariantHoister(builder, form.loop), form);
  if (!counter) return undefined;
  const { comparison, variable, limit, step } = counter;
  const maxStep = INTEGER_LIMITS.i32.max / BigInt(iterationCount);
  // The step may be positive only on the back edge, after a `break` that a strip of length 0 would never reach.
  const stride = builder.emitOpcode('max', builder.emitConvert('u32', step), 1);
  const length = builder.emitOpcode('mul', builder.emitOpcode('min', stride, maxStep), iterationCount);
  return (carried) => {
    const first = carried[variable.index];
    const [start, end] = [first, limit].map((each) => builder.emitConvert('u32', each));
    const cannotWrap =
      first.type === 'i32' && getOwnInterval(variable.test === 'ult' ? variable.limit : first).min >= 0n;
    const stripEnd = cannotWrap
      ? builder.emitOpcode('min', builder.emitOpcode('add', start, length), end)
      : builder.emitOpcode(
          'add',
          start,
          builder.emitOpcode('min', builder.emitOpcode('sub', end, start), length),
        );
    comparison.args = comparison.args.with(
      comparison.args.indexOf(variable.limit),
      builder.emitConvert(first.type, stripEnd),
    );
    return carried;
  };
}

/** Returns a limiter that adds a parameter to `form`, which counts down from `iterationCount`. */
function limitIterations({ loop, exit, backEdge }: LoopForm, iterationCount: number): StripLimiter {
  return (carried) => {
    const remaining = createValue('i32');
    const builder = new Builder(loop.location);
    exit.args = [builder.emitOpcode('or', exit.args[0], builder.emitOpcode('eq', remaining, 0))];
    loop.body.splice(loop.body.indexOf(exit), 0, ...builder.body.splice(0));
    backEdge.args = [...backEdge.args, builder.emitOpcode('add', remaining, -1)];
    loop.body.splice(-1, 0, ...builder.body);
    loop.label.parameters = [...loop.label.parameters, remaining];
    return [...carried, createNumericConstant('i32', iterationCount)];
  };
}

function stripMineLoop(loop: Loop): Instruction[] | undefined {
  const form = loop.abortSite && !loop.isFallback ? matchLoopForm(loop) : undefined;
  const iterationCount = form && chooseStripLength(form);
  if (!form || !iterationCount) return undefined;
  const {
    location,
    abortSite,
    label: { parameters },
  } = loop;
  const builder = new ControlBuilder(location);
  // A counter would hide from the simulator that a loop of atomic accesses repeats its state, and so is deadlocked.
  const maySpin = form.instructions.some(({ kind }) => kind === 'atomic' || kind === 'inlineAsm');
  const limitStrip =
    limitCounter(builder, form, iterationCount) ?? (!maySpin && limitIterations(form, iterationCount));
  if (!limitStrip) return undefined;
  const createLabel = (): Label => ({
    parameters: parameters.map(({ type, interval }) => createValue(type, interval)),
  });
  const [label, stripExit] = [createLabel(), createLabel()];
  const body = builder.collectInstructions(() => {
    // The outer loop repeats the exit test, and so tells the end of a strip from the end of the loop.
    const renamed = new Map(parameters.map((parameter, index) => [parameter, label.parameters[index]]));
    builder.body.push(...cloneBody([...form.header, form.exit], renamed));
    form.exit.body = [{ kind: 'jump', label: stripExit, args: [...parameters], location }];
    const inner: Loop = { ...loop, args: limitStrip([...label.parameters]), abortSite: undefined };
    builder.body.push({ kind: 'block', label: stripExit, body: [inner], args: [], location });
    builder.emitJump(label, [...stripExit.parameters]);
  });
  return [
    ...builder.body,
    { kind: 'loop', label, args: loop.args, body, abortSite, hasConvergentPoll: true, location },
  ];
}

export function stripMineLoops(kernel: KernelIr): Instruction[] {
  // A thread of a vectorized kernel usually runs one iteration, which never polls, unless the launch is stoppable.
  if (kernel.largeLaunch?.vectorLength && !kernel.entryAbortSite) return kernel.body;
  const analysis = new ReconvergenceAnalysis(kernel);
  /** Returns the depth that it adds to `body`, which is at the reconvergence depth `depth`. */
  const rewriteBody = (body: Instruction[], depth: number): number => {
    let addedDepth = 0;
    for (const each of body.filter((instruction) => 'body' in instruction)) {
      const { ownDepth, maxDepth } = analysis.getEstimate(each);
      let added = rewriteBody(each.body, depth + ownDepth);
      // Flattening a nest that is too deep would cost more than its polls.
      const fits = depth + maxDepth + added + ADDED_DEPTH <= MAX_RECONVERGENCE_DEPTH;
      const strips = each.kind === 'loop' && fits ? stripMineLoop(each) : undefined;
      if (strips) body.splice(-1, 1, ...strips);
      if (strips) added += added === 0 ? ADDED_DEPTH : 1;
      addedDepth = Math.max(addedDepth, added);
    }
    return addedDepth;
  };
  rewriteBody(kernel.body, 0);
  return kernel.body;
}
