// The specializations of one function under one set of compile options.
import { getFunctionSource } from '../../abi/device-function.js';
import {
  compileKernel,
  getSignature,
  type ArgumentValues,
  type CompileOptions,
  type Signature,
} from '../../compiler/index.js';
import { prelude } from '../../lang/prelude/prelude.js';
import type { FlattenedArguments } from './arguments.js';
import { checkBlock } from './launch-config.js';
import { isStoppable, type KernelSettings } from './settings.js';
import { KernelSpecialization } from './specialization.js';

/** A captured object that alternates between a few states reuses its code, and one that keeps changing leaks none. */
const MAX_SPECIALIZATIONS = 32;

/** A kernel is compiled for at most this many value profiles of one list of types, and then once for all values. */
const MAX_VALUE_PROFILES = 4;

const NOT_TRANSFORMED = `This kernel was not transformed, so its source is missing. Do one of these:
  - run the program with: npx warpstep run app.ts
  - or: node --import warpstep/register app.ts
  - or add warpstep/plugin to Vite, Vitest, esbuild or Rollup
  - or compile ahead of time with: npx warpstep build src --out-dir dist
If one is already in place, and the function comes from another module, start it with 'use gpu'.`;

/** Compiles for the types of `args`, and for `values` if they are given. */
type Specializer = (args: FlattenedArguments, values?: ArgumentValues) => KernelSpecialization;

export class SpecializationCache {
  readonly signature: Signature;
  readonly #specialize: Specializer;
  readonly #specializations: KernelSpecialization[] = [];

  constructor(signature: Signature, specialize: Specializer) {
    this.signature = signature;
    this.#specialize = specialize;
  }

  /** Returns the specialization for `args`. If it has to compile one, it calls `beforeCompile` first. */
  getSpecialization(args: FlattenedArguments, beforeCompile?: () => void): KernelSpecialization {
    let fallback: KernelSpecialization | undefined;
    let profileCount = 0;
    for (const each of this.#specializations) {
      if (!each.hasTypeKey(args.typeKey) || !each.isUpToDate()) continue;
      const { profile } = each.compiled;
      const fitness = profile?.getFitness(args.values) ?? 'optimal';
      if (fitness === 'optimal') return each;
      if (!profile!.isGeneral) profileCount++;
      if (fitness === 'valid' && !(fallback && profile!.isGeneral)) fallback = each;
    }
    const isFull = profileCount >= MAX_VALUE_PROFILES;
    if (isFull && fallback) return fallback;
    // The version for large launches is compiled later from the same values, which must keep no array alive.
    const values = args.values.map((value) => (typeof value === 'object' ? value.length : value));
    return this.#addSpecialization(args, isFull ? undefined : values, beforeCompile);
  }

  /** Returns the specialization that is correct for all values of the types of `args`, if it has been compiled. */
  findGeneralSpecialization({ typeKey }: FlattenedArguments): KernelSpecialization | undefined {
    return this.#specializations.find(
      (each) => each.compiled.profile?.isGeneral !== false && each.hasTypeKey(typeKey) && each.isUpToDate(),
    );
  }

  /** The same, but compiles it if necessary. */
  getGeneralSpecialization(args: FlattenedArguments, beforeCompile?: () => void): KernelSpecialization {
    return this.findGeneralSpecialization(args) ?? this.#addSpecialization(args, undefined, beforeCompile);
  }

  #addSpecialization(
    args: FlattenedArguments,
    values: ArgumentValues | undefined,
    beforeCompile?: () => void,
  ): KernelSpecialization {
    beforeCompile?.();
    const specialization = this.#specialize(args, values);
    if (this.#specializations.unshift(specialization) > MAX_SPECIALIZATIONS) this.#specializations.pop();
    return specialization;
  }
}

const cachesByFunction = new WeakMap<object, Map<string, SpecializationCache>>();

function createCache(fn: object, options: CompileOptions): SpecializationCache {
  if (!getFunctionSource(fn)) throw new Error(NOT_TRANSFORMED);
  const signature = getSignature(fn);
  if (options.launchConfig.threadsPerBlock) checkBlock(signature.name, options.launchConfig.threadsPerBlock);
  // Lanes overwrite each other's last record in a full trace buffer.
  const traits = { checksRaces: options.checks && !options.trace };
  return new SpecializationCache(signature, (args, values) => {
    const types = args.decodeTypes();
    return new KernelSpecialization(signature, compileKernel(fn, types, options, values), args.typeKey, {
      ...traits,
      compileForLargeLaunch: () => compileKernel(fn, types, { ...options, isForLargeLaunch: true }, values),
    });
  });
}

/** Kernels of one function `fn` share a cache wherever their `settings` compile to the same code. */
export function getSpecializationCache(fn: object, settings: KernelSettings): SpecializationCache {
  const { checks = true, asserts = true, threadsPerBlock, blocks, trace, hasBreakpoints = false } = settings;
  const gridAxes = Math.max(1, (blocks?.findLastIndex((extent) => extent > 1) ?? 0) + 1);
  const stoppable = isStoppable(settings);
  const discovers = settings.residency === 'discover';
  const key = `${+checks}${+asserts}${+stoppable}${+discovers}${+hasBreakpoints}${gridAxes}${trace}${threadsPerBlock?.join()}`;
  return cachesByFunction
    .getOrInsertComputed(fn, () => new Map())
    .getOrInsertComputed(key, () =>
      createCache(fn, {
        checks,
        asserts,
        stoppable,
        discovers,
        trace,
        hasBreakpoints,
        launchConfig: { threadsPerBlock, gridAxes },
        prelude,
      }),
    );
}
