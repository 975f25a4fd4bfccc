// The names that each page's fragments use without declaring them.
import type { Device, DeviceArray, Kernel, Stream, u32, u64 } from 'warpstep';

type Numbers<Name extends string> = Record<Name, number>;
type Steps<Name extends string> = Record<Name, () => void>;
type Floats = DeviceArray<Float32Array>;

interface Saxpy {
  device: Device;
  saxpy: Kernel<[number, Float32Array, Float32Array], void>;
  x: Floats;
  y: Floats;
}

type OnFloats<Name extends string> = Record<Name, Kernel<[Float32Array], void>>;

export interface Assumed {
  'docs/checking.md': OnFloats<'sum'> & { values: Float32Array };
  'docs/debugging.md': Saxpy;
  'docs/failures.md': OnFloats<'solve'> & { signal: AbortSignal; field: Floats };
  'docs/host.md': Saxpy;
  'docs/language.md': Numbers<'a' | 'b'> & { state: u32; h: u64; PRIME: u64; scores: Float32Array };
  'docs/math.md': Numbers<'dx' | 'dy'>;
  'docs/multi-gpu.md': { partialSums: Float32Array };
  'docs/other-languages.md': { text: string; data: Float32Array };
  'docs/synchronising.md': Numbers<'rows' | 'columns' | 'm' | 'x' | 'bin' | 'score'> &
    Steps<'publishEdges' | 'relaxInterior' | 'readEdges' | 'rebalance' | 'before' | 'after' | 'work'> &
    Record<'matrix' | 'totals' | 'best', Float32Array> & {
      device: Device;
      field: Floats;
      steps: ((round: number) => void)[];
      until: (round: number) => boolean;
      locks: BigUint64Array;
      relax: (field: Float32Array) => boolean;
    };
  'docs/time.md': Saxpy &
    OnFloats<'produce' | 'unrelated'> & { ready: Int32Array; stream: Stream; data: Floats; other: Floats };
  'docs/tracing.md': OnFloats<'roots'> & { x: Float32Array };
}
