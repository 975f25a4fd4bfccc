// Whatever specialization a launch gets for its `number` arguments, it computes exactly what JavaScript computes.
import { compileFunction } from 'node:vm';
import { inspect } from 'node:util';
import { transformSync } from 'esbuild';
import { expect, test } from 'vitest';
import { KernelError } from 'warpstep';
import { loadModule } from '../../language/load.js';
import { Choices } from '../choices.js';
import { generateArguments, generateSource, OUTPUT_LENGTH } from './program.js';

const firstSeed = Number(process.env.WARPSTEP_SEED ?? 0);
const programCount = Number(process.env.WARPSTEP_PROGRAMS ?? 4);
const LAUNCH_COUNT = 16;

class BoundsFailure {
  constructor(readonly index: number) {}
}

function compileToJavaScript(source: string) {
  const checked = source.replaceAll('data[/* index */ ', 'checkedData(data)[');
  const module = { exports: {} as Record<string, Function> };
  const library = { kernel: (fn) => fn, f64: Number, grid: { range: (end) => Array(end).keys() } };
  const checkedData = (data) =>
    new Proxy(data, {
      get(_, key) {
        if (data[Number(key)] === undefined) throw new BoundsFailure(Number(key));
        return data[Number(key)];
      },
    });
  const { code } = transformSync(checked, { loader: 'ts', format: 'cjs' });
  compileFunction(code, ['module', 'require', 'checkedData'])(module, () => library, checkedData);
  return module.exports.generated;
}

/** Returns the output of `run`, or the index at which it fails. */
async function getOutcome(run: (output: Float64Array) => unknown) {
  const output = new Float64Array(OUTPUT_LENGTH);
  try {
    await run(output);
    return [...output];
  } catch (error) {
    if (error instanceof KernelError && error.kind === 'bounds')
      return { index: Number(Object.values(error.values)[0]) };
    if (error instanceof BoundsFailure) return { index: error.index };
    throw error;
  }
}

test(
  'generated index arithmetic agrees with JavaScript for all arguments',
  { timeout: 30_000 + programCount * 5_000 },
  async () => {
    let specializedCount = 0;
    for (let seed = firstSeed; seed < firstSeed + programCount; seed++) {
      const choose = new Choices(seed);
      const source = generateSource(choose);
      const reference = compileToJavaScript(source);
      const checks = choose.drawBoolean(0.7);
      const generated = loadModule(source).generated.with({ blocks: 1, threadsPerBlock: 1, checks });
      const versions = new Set<string>();
      for (let launch = 0; launch < LAUNCH_COUNT; launch++) {
        const args = generateArguments(choose, launch === 0 ? 0 : choose.pickElement([0, 0.15, 0.4]));
        const expected = await getOutcome((output) => reference(output, ...args));
        if (!checks && 'index' in expected) continue;
        const context = `WARPSTEP_SEED=${seed} WARPSTEP_PROGRAMS=1\n${source}\n${inspect(args)}`;
        expect(await getOutcome((output) => generated.run(output, ...args)), context).toEqual(expected);
        versions.add(generated.getSpecializedPtx(new Float64Array(OUTPUT_LENGTH), ...args));
      }
      expect(versions.size).toBeLessThanOrEqual(5);
      if (versions.size > 1) specializedCount++;
    }
    expect(specializedCount).toBeGreaterThanOrEqual(Math.floor(programCount * 0.7));
  },
);
