// The host side of a stencil: a run is one launch, with a spare buffer for each field.
import { runSequence, type DeviceArray, type Sequence } from 'warpstep';
import { getRuleKernels, type Definition } from './kernels.js';
import { getLoopLaunch } from './launch-plan.js';
import { runAcrossRanks } from './rank-loop.js';
import type { Stencil, StencilCell, StencilDefinition, StencilResult, StencilRunOptions } from './types.js';
import { checkDefinition, checkRunOptions, MAX_INT32, parseFields } from './validation.js';

const PROGRESS_PERIOD_MS = 100;
const OWN_OPTIONS = ['shape', 'maxRounds', 'parameters', 'onProgress', 'tiling', 'communicator'];

type RunOptions = StencilRunOptions<unknown>;

/** Resolves as `result` does, and until then passes each new value of `progress` to `onProgress`. */
async function reportProgress(
  result: Promise<StencilResult>,
  progress: DeviceArray<Int32Array>,
  onProgress: (rounds: number) => void,
): Promise<StencilResult> {
  let reportedRounds = 0;
  const reportRounds = (rounds: number): void => {
    if (rounds > reportedRounds) onProgress((reportedRounds = rounds));
  };
  using _progress = progress;
  using _timer = setInterval(() => reportRounds(progress.peek()[0]), PROGRESS_PERIOD_MS);
  reportRounds((await result).rounds);
  return await result;
}

/** Queues the launch that runs `definition` on the device arrays in `fieldArgument` and `parameters`. */
function queueRounds(
  sequence: Sequence,
  definition: Definition,
  fieldArgument: unknown,
  parameters: unknown,
  { shape, maxRounds = Infinity, onProgress, tiling }: RunOptions,
): Promise<StencilResult> {
  const fields = parseFields(fieldArgument, shape, parameters);
  const kernels = getRuleKernels(definition, fieldArgument as DeviceArray, shape.length);
  const { loopKernel, tileGrid } = getLoopLaunch(kernels, fields, parameters, shape, tiling);
  const spares = fields.map(({ type, length }) => sequence.allocate(type, length));
  // A temporary of the sequence could be freed before the last `peek`.
  const progress = onProgress && sequence.device.array(Int32Array, 1);
  const roundLimit = Math.min(maxRounds, MAX_INT32);
  const result = sequence.run(
    loopKernel,
    fields as never,
    spares as never,
    shape,
    roundLimit,
    parameters as never,
    tileGrid,
    progress,
  );
  return progress ? reportProgress(result, progress, onProgress) : result;
}

function runStencil(definition: Definition, fields: unknown, options?: RunOptions): Promise<StencilResult> {
  const call = { name: 'stencil.run', options, ownOptions: OWN_OPTIONS };
  const hasUntil = definition.until !== undefined;
  if (options?.communicator) {
    const { communicator } = options;
    // The sequence only validates the options that all calls share.
    return runSequence({ ...call, options: { ...options, device: communicator.device } }, () => {
      checkRunOptions(options, hasUntil);
      return runAcrossRanks(definition, fields, communicator, options);
    });
  }
  const arrays = { reads: { parameters: options?.parameters }, writes: { fields } };
  return runSequence({ ...call, ...arrays }, (sequence, deviceArrays) => {
    checkRunOptions(options, hasUntil);
    return queueRounds(sequence, definition, deviceArrays.fields, deviceArrays.parameters, options!);
  });
}

/**
 * Creates a stencil, which in each round replaces every cell of a field by `definition.update` of the cells around it.
 * A run has the result and the round count of the plain loop, but crosses one grid barrier for many rounds.
 * @example
 * const diffuse = createStencil({
 *   radius: 1,
 *   boundary: 'fixed',
 *   update: (at) => 0.25 * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1)),
 *   until: (next, previous) => Math.abs(next - previous) <= 1e-4,
 * });
 * const { rounds } = await diffuse.run(field, { shape: [height, width] });
 */
export function createStencil<Cell extends StencilCell = number, Parameters = undefined>(
  definition: StencilDefinition<Cell, Parameters>,
): Stencil<Cell, Parameters> {
  checkDefinition(definition as unknown as StencilDefinition);
  const { update, until, radius, boundary } = definition as Definition;
  const copy = { update, until, radius, boundary };
  return Object.freeze({
    run: (fields: unknown, options?: RunOptions) => runStencil(copy, fields, options),
  }) as Stencil<Cell, Parameters>;
}
