// A call of the runtime API, whose source position is looked up only if a report needs it.
import type { SourcePosition } from '../../abi/device-function.js';
import type { CallFrame } from '../../abi/manifest.js';
import type { HostProcess } from './host-process.js';

/** Formats a position, which has line 0 if the program has no debug information. */
export function formatPosition({ file, line }: SourcePosition): string {
  return line > 0 ? `${file}:${line}` : file;
}

export class CallSite {
  readonly #host: HostProcess;
  readonly #returnAddresses: BigUint64Array;
  #frames: readonly CallFrame[] | undefined;

  /** `returnAddresses` are innermost first, and padded with zeros. */
  constructor(
    readonly functionName: string,
    host: HostProcess,
    returnAddresses: BigUint64Array,
  ) {
    this.#host = host;
    this.#returnAddresses = returnAddresses;
  }

  /** The innermost frames of the program's own code. There is at least one. */
  get frames(): readonly CallFrame[] {
    if (this.#frames) return this.#frames;
    const { symbolizer, executable } = this.#host;
    const frames = symbolizer.findUserFrames(Array.from(this.#returnAddresses, Number).filter(Boolean));
    return (this.#frames =
      frames.length > 0 ? frames : [{ function: '??', file: executable, line: 0, column: 0 }]);
  }

  /** Returns text such as `app.cu:5, called from app.cu:20`. */
  formatFrames(): string {
    return this.frames.map(formatPosition).join(', called from ');
  }
}
