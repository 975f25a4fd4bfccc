// Rewrites gpu-results.json with the results of the first GPU, which must be sm_90 or later:
//   node dist/cli/main.js run test/instructions/record.ts
import { writeFileSync } from 'node:fs';
import { openDevice } from 'warpstep';
import { runBatch } from './batch.js';
import { FORM_BATCHES } from './forms.js';
import { encodeResults, GPU_RESULTS_URL, RECORDED_CASE_COUNT } from './gpu-results.js';

const device = openDevice('cuda');
const results = {};
for (const forms of FORM_BATCHES) {
  const columns = await runBatch(device, forms, RECORDED_CASE_COUNT);
  forms.forEach((form, index) => (results[form.name] = encodeResults(form, columns[index])));
}
writeFileSync(GPU_RESULTS_URL, `${JSON.stringify({ device: device.name, results }, null, 2)}\n`);
console.log(`Recorded ${Object.keys(results).length} instruction forms on ${device.name}`);
