// Vectorizes an elementwise kernel: each thread runs several consecutive iterations, with accesses of up to 16 bytes. The
// original loop runs the iterations before and after the aligned vectors, or all of them if arrays overlap or an index
// is out of bounds. The guard is uniform, so all threads agree on the division.
import { getElementBytes } from '../../../abi/scalars.js';
import { createNumericConstant } from '../../ir/builder.js';
import { ControlBuilder } from '../../ir/control-builder.js';
import type { FailureSite, Instruction, KernelIr, Label, Value } from '../../ir/ir.js';
import { ACCESS_BYTES, WORD_BYTES } from '../../ir/vector-access.js';
import { cloneBody, replaceLoops, rewriteBodies } from '../../ir/walk.js';
import { InvariantHoister } from '../../analysis/invariants.js';
import { removeDeadCode } from '../dead-code.js';
import { simplifyInstructions } from '../simplify.js';
import { emitDisjointTest } from './accesses.js';
import {
  findOnlyGridRange,
  matchElementwiseKernel,
  type ElementwiseKernel,
  type MemoryUse,
} from './elementwise-kernel.js';
import { IterationTemplate } from './iteration-template.js';
import { createBlockSize, requestLargeLaunch } from './launch.js';
import { linearizeRange } from './linearize-range.js';
import { CACHE_LINE_BYTES, emitAlignedPosition, getUnitBytes, StreamLayout } from './stream-layout.js';
import { isWritten, type Stream } from './streams.js';

/** A longer body is bound by arithmetic, and gains nothing from wider accesses. */
const MAX_VECTORIZED_SIZE = 900;
/** With fewer vectors, part of a large GPU would be idle. */
const MIN_VECTOR_COUNT = 2 ** 16;
const ZERO = createNumericConstant('i32', 0);

interface Plan extends ElementwiseKernel {
  readonly template: IterationTemplate;
  readonly vectorLength: number;
}

/** Returns how to vectorize `kernel`, if that is possible and faster. */
function planVectorization(kernel: KernelIr): Plan | undefined {
  const match = matchElementwiseKernel(kernel);
  if (!match) return undefined;
  const { form, streams } = match;
  let vectorLength = Math.max(1, ACCESS_BYTES[0] / Math.max(...streams.map(getUnitBytes)));
  while (vectorLength > 1 && vectorLength * form.instructions.length > MAX_VECTORIZED_SIZE) vectorLength /= 2;
  if (vectorLength === 1 && streams.every(({ stride }) => stride % 2 === 1)) return undefined;
  const template = new IterationTemplate(match);
  // Merging rare stores would read a whole array, which pays only for elements that are narrower than a word.
  const isSparse = (stream: Stream): boolean =>
    getElementBytes(stream.element) >= WORD_BYTES &&
    !template.isAlwaysWritten(stream) &&
    !stream.accesses.keys().some((access) => form.rest.includes(access));
  return streams.some(isSparse) ? undefined : { ...match, template, vectorLength };
}

export function vectorizeRanges(kernel: KernelIr): Instruction[] {
  const range = findOnlyGridRange(kernel.body);
  if (!range) return kernel.body;
  const linearBody = (range.args.length > 1 && linearizeRange(kernel.body, range)) || kernel.body;
  const plan = planVectorization({ ...kernel, body: linearBody });
  if (!plan) return kernel.body;
  const { form, vectorLength } = plan;
  if (!requestLargeLaunch(kernel, { minLength: vectorLength * MIN_VECTOR_COUNT, vectorLength }))
    return kernel.body;
  const body = replaceLoops(linearBody, (loop) =>
    loop === form.loop ? new Vectorizer(kernel, plan).body : undefined,
  );
  return removeDeadCode(simplifyInstructions(body));
}

/** Emits the replacement of the loop into `body`. */
class Vectorizer extends ControlBuilder {
  readonly #plan: Plan;
  readonly #counter: Value;
  readonly #hoister: InvariantHoister;
  readonly #layouts = new Map<Stream, StreamLayout>();
  readonly #sites = new Map<FailureSite, FailureSite>();
  readonly #gridSize: Value;
  readonly #blockSize: Value;
  /** The conditions under which the vector loop may run. */
  readonly #guards: Value[] = [];

  constructor(kernel: KernelIr, plan: Plan) {
    const { loop } = plan.form;
    super(loop.location);
    this.#plan = plan;
    this.#counter = loop.label.parameters[0];
    this.#hoister = new InvariantHoister(this, loop);
    this.#gridSize = this.#hoister.hoistInvariant(plan.variable.step)!;
    this.#blockSize = createBlockSize(kernel);
    this.#emitLoops(this.#hoister.hoistInvariant(plan.variable.limit)!);
  }

  /** Emits the vector loop and the scalar loop, which together run `count` positions. */
  #emitLoops(count: Value): void {
    const { form, conflicts, vectorLength } = this.#plan;
    const { loop, header, rest, exit } = form;
    const alignedPosition = this.#layOutStreams(count);
    for (const [write, other] of conflicts) this.#guards.push(this.#emitIndependenceTest(write, other));
    const isAligned = this.emitConjunction(
      [...this.#layouts.values()].map(({ misalignment }) => this.emitOpcode('eq', misalignment, 0)),
    );
    // A misaligned load reads parts of the vectors before and after its own, so scalar iterations must surround them.
    const margin = this.emitSelect(isAligned, ZERO, CACHE_LINE_BYTES);
    const head = this.emitOpcode('add', alignedPosition, margin);
    const available = this.emitOpcode(
      'max',
      this.emitOpcode('sub', count, this.emitOpcode('add', head, margin)),
      0,
    );
    const vectorCount = this.emitSelect(
      this.emitConjunction(this.#guards),
      this.emitOpcode('div', available, vectorLength),
      0,
    );
    const range = { first: loop.args[0], step: this.#gridSize };
    const attributes = { abortSite: loop.abortSite, isGridRange: true };
    const emitVectorIteration = (index: Value): void =>
      this.#emitVectorIteration(
        this.emitNoWrap('add', this.emitNoWrap('mul', index, vectorLength), head),
        isAligned,
      );
    this.emitCountedLoop({ ...range, end: vectorCount }, emitVectorIteration, attributes);

    const vectorizedCount = this.emitNoWrap('mul', vectorCount, vectorLength);
    const emitScalarIteration = (index: Value): void => {
      const skipped = this.emitSelect(this.emitOpcode('lt', index, head), 0, vectorizedCount);
      const position = this.emitNoWrap('add', index, skipped);
      this.#appendIteration(cloneBody([...header, ...rest], new Map([[this.#counter, position]])), position);
    };
    const end = this.emitNoWrap('sub', count, vectorizedCount);
    this.emitCountedLoop({ ...range, end }, emitScalarIteration, { ...attributes, isFallback: true });
    this.body.push(...cloneBody([...header, ...exit.body], new Map([[this.#counter, count]])));
  }

  /**
   * Fills `#layouts` for a range of `count` positions, and returns the first position of a vector. There a written stream
   * begins a cache line, so that no two warps write the same sector.
   */
  #layOutStreams(count: Value): Value {
    const { streams, vectorLength } = this.#plan;
    const starts = streams.map((stream) => this.#emitStartAddress(stream, count));
    const anchor = Math.max(0, streams.findIndex(isWritten));
    const alignedPosition = emitAlignedPosition(this, streams[anchor], starts[anchor]);
    streams.forEach((stream, index) => {
      const layout = new StreamLayout(this, stream, {
        vectorLength,
        start: starts[index],
        alignedPosition,
        isAnchor: index === anchor,
      });
      if (!layout.isShifted) this.#guards.push(this.emitOpcode('eq', layout.misalignment, 0));
      this.#layouts.set(stream, layout);
    });
    return alignedPosition;
  }

  /** Returns the address of `stream` at position 0, and guards the bounds of its `count` positions. */
  #emitStartAddress({ accesses, stride, element }: Stream, count: Value): Value {
    const emitAtFirstPosition = (value: Value): Value => {
      const known = value === this.#counter ? ZERO : this.#hoister.hoistInvariant(value);
      if (known) return known;
      const { op, args } = value.definition!;
      if (op === 'assumeBelow') return emitAtFirstPosition(args[0]);
      return this.emitOperation(op, value.type, args.map(emitAtFirstPosition), false);
    };
    const [[access, field]] = accesses;
    const [base, index, length] = access.args[0].definition!.args.map(emitAtFirstPosition);
    const first = this.emitOpcode('sub', index, field);
    const available = this.emitConvert('u32', this.emitOpcode('sub', length, first));
    this.#guards.push(
      this.emitOpcode('ult', first, length),
      this.emitOpcode('le', this.emitConvert('u32', count), this.emitOpcode('div', available, stride)),
    );
    return this.emitOpcode('scaledAdd', base, first, createNumericConstant('i32', getElementBytes(element)));
  }

  /** Returns whether the uses are disjoint, or else each iteration reads `other` and then overwrites those elements. */
  #emitIndependenceTest(write: MemoryUse, other: MemoryUse): Value {
    const isDisjoint = this.emitConjunction(emitDisjointTest(this, write.arrays, other.arrays));
    const [target, source] = [write.stream, other.stream];
    if (!target || !source || other.isWrite) return isDisjoint;
    const { instructions } = this.#plan.form;
    const firstStore = instructions.findIndex((each) => each.kind === 'store' && target.accesses.has(each));
    const lastLoad = instructions.findLastIndex((each) => each.kind === 'load' && source.accesses.has(each));
    const hasSameLayout =
      target.stride === source.stride && getElementBytes(target.element) === getElementBytes(source.element);
    if (lastLoad > firstStore || !hasSameLayout) return isDisjoint;
    const isInPlace = this.emitOpcode(
      'eq',
      this.#layouts.get(target)!.start,
      this.#layouts.get(source)!.start,
    );
    return this.emitOpcode('or', isDisjoint, isInPlace);
  }

  #emitVectorIteration(firstPosition: Value, isAligned: Value): void {
    const { streams, template, vectorLength } = this.#plan;
    const oldElements = this.#emitLoads(firstPosition, isAligned);
    const iterations = Array.from({ length: vectorLength }, (_, index) => {
      const position = this.emitNoWrap('add', firstPosition, index);
      const [body, states] = template.instantiateIteration(
        position,
        (stream, field) => oldElements.get(stream)![index * stream.stride + field],
      );
      this.#appendIteration(body, position);
      return states;
    });
    for (const stream of streams.filter(isWritten)) {
      const states = iterations.flatMap((each) => each.get(stream)!);
      const isAnyWritten = states
        .map((state) => state.isWritten)
        .reduce((a, b) => this.emitOpcode('or', a, b));
      const elements = states.map(({ value }) => value);
      this.emitWhen(isAnyWritten, () => this.#layouts.get(stream)!.emitStore(firstPosition, elements));
    }
  }

  /** Returns the elements of the vector at `position`, for each stream that the iterations read. */
  #emitLoads(position: Value, isAligned: Value): Map<Stream, Value[]> {
    const loads = [...this.#plan.template.loadedStreams].map((stream) => {
      const layout = this.#layouts.get(stream)!;
      return { stream, layout, registers: layout.emitLoad(position) };
    });
    const shiftedLoads = loads.filter(({ layout }) => layout.isShifted);
    const alignedRegisters = shiftedLoads.flatMap(({ registers }) => registers);
    // One branch for all streams keeps all their loads in flight together.
    const emitRealignment = (done: Label): void => {
      this.emitIf(isAligned, () => this.emitJump(done, alignedRegisters));
      const overhangs = shiftedLoads.map(({ layout }) => layout.emitOverhangLoad(position));
      this.emitJump(
        done,
        shiftedLoads.flatMap(({ layout, registers }, index) =>
          layout.emitRealignment(registers, overhangs[index]),
        ),
      );
    };
    if (shiftedLoads.length > 0) {
      const merged = [
        ...this.emitBlock(
          alignedRegisters.map(({ type }) => type),
          emitRealignment,
        ),
      ];
      for (const load of shiftedLoads) load.registers = merged.splice(0, load.registers.length);
    }
    return new Map(loads.map(({ stream, layout, registers }) => [stream, layout.unpackElements(registers)]));
  }

  /** Appends `body`, whose checks then report the thread to which the range assigns `position`. */
  #appendIteration(body: Instruction[], position: Value): void {
    const addPosition = (instruction: Instruction): Instruction => {
      if (instruction.kind !== 'check') return instruction;
      const { site, args } = instruction;
      return {
        ...instruction,
        site: this.#sites.getOrInsert(site, { ...site, positionSlot: args.length - 1 }),
        args: [...args, position, this.#gridSize, this.#blockSize],
      };
    };
    this.body.push(...rewriteBodies(body, (list) => list.map(addPosition)));
  }
}
