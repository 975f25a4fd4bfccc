import { describe, expect, test } from 'vitest';
import { openDevice } from 'warpstep';
import { evaluateInKernel, getMathFunction, computeRemainder } from './evaluate.js';
import {
  FloatGenerator,
  FLOAT_TYPES,
  FUNCTION_NAMES,
  generateArgumentLists,
  generateRemainderArguments,
  listSpecialArguments,
} from './inputs.js';

const SAMPLE_COUNT = 50_000;

describe.skipIf(openDevice().kind === 'sim').each(FLOAT_TYPES)(
  'a GPU gives the same bits as the simulator in %s',
  (type) => {
    async function expectSameBits(
      fn: (...args: number[]) => number,
      argumentLists: number[][],
    ): Promise<void> {
      const gpuResults = await evaluateInKernel(type, fn, argumentLists);
      const simulatedResults = await evaluateInKernel(type, fn, argumentLists, openDevice('sim'));
      const outcomes = argumentLists.map((args, i) => ({
        args,
        gpu: gpuResults[i],
        sim: simulatedResults[i],
      }));
      expect(outcomes.filter(({ gpu, sim }) => !Object.is(gpu, sim)).slice(0, 5)).toEqual([]);
    }

    test.each(FUNCTION_NAMES)('%s', (name) =>
      expectSameBits(getMathFunction(name), [
        ...listSpecialArguments(type, name),
        ...generateArgumentLists(new FloatGenerator(type), name, SAMPLE_COUNT),
      ]),
    );

    test('%', () =>
      expectSameBits(computeRemainder, generateRemainderArguments(new FloatGenerator(type), SAMPLE_COUNT)));
  },
);
