// The program that `warpstep check` runs for a kernel of a .cu or .ptx file. It launches the kernel once for each seed
// on its stdin, and then prints the line that its second argument gives.
import { createInterface } from 'node:readline';
import { KernelError, openDevice } from '../../../index.js';
import { logFailure } from '../../../internal.js';
import { prepareLaunch, type LaunchSpecification } from './ptx-launch.js';

const [specification, endMarker] = process.argv.slice(2);
const { kernel, createArguments } = prepareLaunch(JSON.parse(specification) as LaunchSpecification);
for await (const line of createInterface({ input: process.stdin })) {
  const seed = Number(line);
  try {
    await kernel.with({ device: openDevice('sim', { seed }) }).run(...createArguments(seed));
  } catch (error) {
    if (!(error instanceof KernelError)) throw error;
    logFailure(error);
  }
  process.stdout.write(endMarker);
}
