// The example that sleeps, and `warpstep probe`, through the built command.
import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { isOnGpu } from '../helpers.js';
import { getCommandOutput } from './run-example.js';

// The simulator's default of 1,056 resident blocks takes seconds to measure. A GPU ignores this variable.
const env = { ...process.env, WARPSTEP_SIM_RESIDENT_BLOCKS: '4' };
const runProbe = (...args) =>
  execFileSync(process.execPath, ['dist/cli/main.js', 'probe', ...args], { encoding: 'utf8', env });

test('the example sleeps for no less than a second', () => {
  const output = getCommandOutput('examples/sleep.ts');
  expect(Number(/([\d,]+) ns/.exec(output)[1].replaceAll(',', ''))).toBeGreaterThanOrEqual(1e9);
  expect(output.includes('(simulated)')).toBe(!isOnGpu);
});

test('probe --json finds the warp size, and no more resident blocks than the driver claims', () => {
  const { simulated, warpSize, residentBlocks, timerStepNs } = JSON.parse(runProbe('--json'));
  expect(simulated).toBe(!isOnGpu);
  expect(warpSize).toEqual({ measured: 32, claimed: 32 });
  expect(residentBlocks.measured).toBeGreaterThan(0);
  expect(residentBlocks.measured).toBeLessThanOrEqual(residentBlocks.claimed);
  expect(timerStepNs).toBeGreaterThan(0);
});

test("probe's table labels its times on the simulator, and only there", () => {
  const times = runProbe()
    .split('\n')
    .filter((line) => /\d (ns|cycles|MHz)/.test(line));
  expect(new Set(times.map((line) => line.includes('(simulated)')))).toEqual(new Set([!isOnGpu]));
});
