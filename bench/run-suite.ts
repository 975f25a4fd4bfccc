// The entry point of a suite's child process, which main.ts starts: run-suite.ts <suite> [--simulate]
import { openDevice } from 'warpstep';
import { SUITES } from './suite-list.js';

const [name, ...flags] = process.argv.slice(2);
const runSuite = await SUITES[name].loadSuite();
await runSuite({
  device: openDevice(SUITES[name].isSimulated ? 'sim' : 'cuda'),
  simulate: flags.includes('--simulate'),
});
