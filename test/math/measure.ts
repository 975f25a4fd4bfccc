// Prints the maximum error of each function over a large sample: measure.ts <f32 count> <f64 count> [names].
import { findWorstOutcome, type Outcome } from './evaluate.js';
import {
  FloatGenerator,
  FLOAT_TYPES,
  FUNCTION_NAMES,
  generateArgumentLists,
  listSpecialArguments,
} from './inputs.js';

const BATCH_SIZE = 20_000;

const [f32Count, f64Count, ...names] = process.argv.slice(2);
const counts = { f32: Number(f32Count), f64: Number(f64Count) };

for (const name of names.length > 0 ? names : FUNCTION_NAMES) {
  for (const type of FLOAT_TYPES) {
    const generator = new FloatGenerator(type, 2);
    let worst: Outcome = await findWorstOutcome(type, name, listSpecialArguments(type, name));
    for (let remaining = counts[type]; remaining > 0; remaining -= BATCH_SIZE) {
      const outcome = await findWorstOutcome(
        type,
        name,
        generateArgumentLists(generator, name, Math.min(remaining, BATCH_SIZE)),
      );
      if (outcome.ulp > worst.ulp) worst = outcome;
    }
    console.log(name, type, worst.ulp.toFixed(3), 'ulp at', ...worst.args, 'gives', worst.result);
  }
}
