// A kernel compiled for one list of argument types.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Manifest, Parameter } from '../../abi/manifest.js';
import type { CompiledKernel, Signature } from '../../compiler/index.js';
import type { TypeKey } from './arguments.js';

const MAX_PARAMETER_BYTES = 4096;
/** The file name by which errors refer to the text given to `loadPtx`. */
export const EXTERNAL_PTX_FILE = '<ptx>';

export interface SpecializationTraits {
  readonly checksRaces: boolean;
  /** Only for external PTX: the same object for all kernels that share module variables. */
  readonly module?: object;
  /** Compiles the version for large launches. It is called only if the manifest has `largeLaunch`. */
  readonly compileForLargeLaunch?: () => CompiledKernel;
}

function keepPtxIfRequested({ manifest, ptx }: CompiledKernel): void {
  const directory = process.env.WARPSTEP_KEEP_PTX;
  if (!directory) return;
  // An import would add milliseconds to every start-up.
  const { hash } = process.getBuiltinModule('node:crypto');
  mkdirSync(directory, { recursive: true });
  writeFileSync(join(directory, `${manifest.entry}-${hash('sha256', ptx).slice(0, 12)}.ptx`), ptx);
}

export class KernelSpecialization {
  readonly signature: Signature;
  readonly compiled: CompiledKernel;
  readonly manifest: Manifest;
  readonly typeKey: TypeKey;
  readonly traits: SpecializationTraits;
  /** For each flattened argument, the parameter that takes its value or its address. */
  readonly argumentParameters: readonly Parameter[];
  /** For each array argument, whether the kernel may write it. */
  readonly writes: readonly boolean[];
  #largeLaunchVersion: KernelSpecialization | undefined;

  constructor(
    signature: Signature,
    compiled: CompiledKernel,
    typeKey: TypeKey,
    traits: SpecializationTraits,
  ) {
    const { manifest } = compiled;
    if (manifest.parameterBytes > MAX_PARAMETER_BYTES) {
      throw new RangeError(
        `The arguments of kernel ${manifest.name} take ${manifest.parameterBytes} bytes, and the limit is ${MAX_PARAMETER_BYTES}.`,
      );
    }
    this.signature = signature;
    this.compiled = compiled;
    this.manifest = manifest;
    this.typeKey = typeKey;
    this.traits = traits;
    this.argumentParameters = manifest.parameters.filter(
      ({ role }) => role === 'value' || role === 'address',
    );
    this.writes = this.#listArrayParameters().map(({ written }) => written === true);
    keepPtxIfRequested(compiled);
  }

  get isExternal(): boolean {
    return this.traits.module !== undefined;
  }

  /** Returns the version for large launches. If it has to compile that, it calls `beforeCompile` first. */
  getLargeLaunchVersion(beforeCompile?: () => void): KernelSpecialization {
    if (this.#largeLaunchVersion) return this.#largeLaunchVersion;
    beforeCompile?.();
    const { signature, typeKey, traits } = this;
    return (this.#largeLaunchVersion = new KernelSpecialization(
      signature,
      traits.compileForLargeLaunch!(),
      typeKey,
      traits,
    ));
  }

  /** `index` counts only the array arguments. */
  getArrayName(index: number): string {
    return this.#listArrayParameters()[index].name;
  }

  hasTypeKey(typeKey: TypeKey): boolean {
    const own = this.typeKey;
    if (typeKey.length !== own.length) return false;
    for (let index = 0; index < own.length; index++) if (typeKey[index] !== own[index]) return false;
    return true;
  }

  /** Whether every value that the kernel captured is still what it was at compile time. */
  isUpToDate(): boolean {
    for (const isUnchanged of this.compiled.guards) if (!isUnchanged()) return false;
    return true;
  }

  #listArrayParameters(): Parameter[] {
    return this.argumentParameters.filter(({ role }) => role === 'address');
  }
}
