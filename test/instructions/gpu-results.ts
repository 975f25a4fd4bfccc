// The format of gpu-results.json, which lets the simulator be compared with a GPU on a machine that has none.
import { digestResults, findDifferences, isApproximate } from './comparison.js';

export const GPU_RESULTS_URL = new URL('gpu-results.json', import.meta.url);
/** The number of test cases that a digest covers. */
export const RECORDED_CASE_COUNT = 512;
/** Enough test cases to include every edge value of the first operand. */
const APPROXIMATE_CASE_COUNT = 192;

/** Returns the entry for `form`: a digest of all `results` if it is exact, and otherwise the first results in hex. */
export function encodeResults(form, results) {
  if (!isApproximate(form)) return digestResults(form, results);
  return Array.from(results.subarray(0, APPROXIMATE_CASE_COUNT), (bits) => bits.toString(16)).join(' ');
}

/** Describes how `simulatedResults` differs from `entry`, which `encodeResults` returned for a GPU's results. */
export function compareWithEntry(form, entry, simulatedResults) {
  if (entry === undefined)
    return [`${form.name} has no GPU results: run test/instructions/record.ts on a GPU`];
  if (isApproximate(form)) {
    const gpuResults = entry.split(' ').map((digits) => BigInt(`0x${digits}`));
    return findDifferences(form, gpuResults, simulatedResults);
  }
  if (digestResults(form, simulatedResults) === entry) return [];
  return [
    `${form.name} differs from the GPU's results: \`npm run test:gpu test/instructions\` lists the operands`,
  ];
}
