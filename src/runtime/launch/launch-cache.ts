// The fast path for launching a kernel again. Most calls differ from the previous one only in which arrays they pass
// and in scalars that the launch configuration does not depend on, and one pass over the arguments can verify that.
import type { ScalarType } from '../../abi/scalars.js';
import { isScalarOfType, type FlatArgument } from '../kernels/arguments.js';
import { getConfigInput } from '../kernels/loaded-specialization.js';
import { DeviceView } from '../memory/device-view.js';
import type { Region } from '../scheduling/operation.js';
import { tracing, type LaunchPlan } from './launch-plan.js';

export class LaunchCache {
  /** It has no arguments, so that it keeps no array alive. */
  readonly plan: LaunchPlan;
  readonly #configInputs: number[];

  /** Returns a cache for `plan` if the call's `args` were all device arrays and plain scalars. */
  static tryCreateCache(plan: LaunchPlan, args: readonly unknown[]): LaunchCache | undefined {
    const isFlat =
      plan.loaded.specialization.typeKey.length === args.length &&
      args.every((arg, index) => arg === plan.args[index]);
    return isFlat && !plan.hasHostArrays && !plan.tracer && plan.config ? new LaunchCache(plan) : undefined;
  }

  constructor(plan: LaunchPlan) {
    const { argumentParameters } = plan.loaded.specialization;
    this.plan = { ...plan, args: [] };
    this.#configInputs = plan.args.map((arg, index) => getConfigInput(argumentParameters[index], arg));
  }

  /** Returns the regions of the arrays in `args`, or undefined if this call needs a new plan. */
  matchArguments(args: readonly unknown[]): Region[] | undefined {
    const inputs = this.#configInputs;
    const { device, specialization } = this.plan.loaded;
    if (args.length !== inputs.length || device.isCapturing || tracing.tracer || !specialization.isUpToDate())
      return undefined;
    const { argumentParameters, typeKey, writes } = specialization;
    const regions = new Array<Region>(writes.length);
    for (let index = 0, arrayIndex = 0; index < inputs.length; index++) {
      const [arg, parameter] = [args[index], argumentParameters[index]];
      if (parameter.role === 'address') {
        if (
          !(arg instanceof DeviceView) ||
          arg.type !== typeKey[index] ||
          arg.deviceState !== device ||
          arg.isDisposed
        )
          return undefined;
        regions[arrayIndex++] = arg.region;
      } else if (!isScalarOfType(typeKey[index] as ScalarType, arg)) return undefined;
      if (getConfigInput(parameter, arg as FlatArgument) !== inputs[index]) return undefined;
    }
    const { profile } = specialization.compiled;
    return !profile || profile.getFitness(args as FlatArgument[]) === 'optimal' ? regions : undefined;
  }
}
