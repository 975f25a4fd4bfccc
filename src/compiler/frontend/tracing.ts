// Numbers the sites that write trace records, and adds the parameters of the trace buffer.
import { TRACE_PARAMETERS, type TraceParameter, type TraceSite } from '../../abi/trace.js';
import type { Value } from '../ir/ir.js';
import type { SourceFile, SourceLocation } from '../source.js';
import type { Inputs } from './inputs.js';

export class Tracing {
  readonly sites: TraceSite[] = [];
  readonly files = new Set<SourceFile>();
  readonly #indices = new Map<string, number>();
  readonly #parameters = new Map<TraceParameter, Value>();

  readonly #inputs: Inputs;

  constructor(inputs: Inputs) {
    this.#inputs = inputs;
  }

  /** Returns the index of the site with `kind` and `name` on a line. Repeated lowering and inlining share one site. */
  getSiteIndex({ file, offset }: SourceLocation, kind: TraceSite['kind'], name: string): number {
    const site = { kind, name, file: file.module.file, line: file.getPosition(offset).line };
    const key = JSON.stringify(site);
    this.files.add(file);
    return this.#indices.getOrInsertComputed(key, () => this.sites.push(site) - 1);
  }

  getParameter(name: TraceParameter): Value {
    if (!this.#parameters.has(name))
      this.#parameters.set(name, this.#inputs.addParameter(name, 'trace', TRACE_PARAMETERS[name]));
    return this.#parameters.get(name)!;
  }
}
