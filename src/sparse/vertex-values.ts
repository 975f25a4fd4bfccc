// Runs a graph algorithm whose result is one value for each vertex.
import { runSequence, type AnyArray, type CallOptions, type DeviceArray, type Sequence } from 'warpstep';
import { checkArray, checkSquareMatrix } from './check-arguments.js';
import type { AnyCsrMatrix, DeviceFloatArray } from './csr-matrix.js';

export interface GraphOptions<Output> extends CallOptions {
  /** Receives the result, and is returned instead of a new typed array. A device array keeps the result on the device. */
  readonly output?: Output;
}

const OWN_OPTIONS = ['output'];

interface VertexValuesCall<Values, Output> {
  readonly name: string;
  readonly graph: AnyCsrMatrix;
  /** Whether the algorithm reads the values of `graph`, which are otherwise not copied to the device. */
  readonly isWeighted?: boolean;
  readonly type: new (length: number) => Values;
  readonly options: GraphOptions<Output> | undefined;
}

interface DeviceGraph<Values extends Int32Array | Float64Array> {
  readonly adjacency: {
    readonly offsets: DeviceArray<Int32Array>;
    readonly columnIndices: DeviceArray<Int32Array>;
  };
  /** Present if the call `isWeighted`. */
  readonly weights: DeviceFloatArray;
  readonly result: DeviceArray<Values>;
}

/** Checks the arguments of `call`, and resolves to the `result` that the launches of `queueWork` fill. */
export function computeVertexValues<Values extends Int32Array | Float64Array, Output extends AnyArray>(
  { name, graph, isWeighted, type, options }: VertexValuesCall<Values, Output>,
  queueWork: (sequence: Sequence, arrays: DeviceGraph<Values>) => Promise<void> | void,
): Promise<Output> {
  const output = options?.output;
  const reads = {
    graph: {
      offsets: graph?.offsets,
      columnIndices: graph?.columnIndices,
      values: isWeighted && graph?.values,
    },
  };
  return runSequence(
    { name, reads, writes: { output }, options, ownOptions: OWN_OPTIONS },
    (sequence, arrays) => {
      checkSquareMatrix(name, 'graph', graph);
      if (output !== undefined) checkArray(`output of ${name}`, output, [type.name], graph.rows);
      const { values: weights, ...adjacency } = arrays.graph;
      const result = (arrays.output ?? sequence.allocate(type as never, graph.rows)) as DeviceArray<Values>;
      for (const [field, array] of Object.entries(arrays.graph))
        if (array && result.overlaps(array))
          throw new RangeError(`output of ${name} must not overlap graph.${field}.`);
      const completion = queueWork(sequence, { adjacency, weights: weights as DeviceFloatArray, result });
      const values: unknown = output ?? result.read();
      return completion ? Promise.all([values, completion]).then(() => values) : values;
    },
  ) as Promise<Output>;
}
