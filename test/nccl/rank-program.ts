// One rank of ranks.test.ts: rank-program.ts <scenario>
import { setTimeout } from 'node:timers/promises';
import { createCommunicator } from 'warpstep/nccl';
import { checkCollectives, MISMATCHED_CALLS } from './collectives.js';

const [scenario] = process.argv.slice(2);
await using communicator = await createCommunicator({
  timeoutMs: scenario === 'collectives' ? 40_000 : 8000,
});
if (scenario === 'collectives') await checkCollectives(communicator, 100_003);
else if (scenario in MISMATCHED_CALLS) {
  using data = communicator.device.array(Int32Array, 8);
  await MISMATCHED_CALLS[scenario].call(communicator, data).catch((error) => console.log(error.message));
} else {
  using data = communicator.device.array(Float32Array, 1024);
  await communicator.allReduce(data);
  if (communicator.rank === 1) {
    await setTimeout(200);
    process.kill(process.pid, 'SIGKILL');
  }
  await communicator.allReduce(data).catch((error) => console.log(error.message));
  await data.read().catch(() => console.log('poisoned'));
}
console.log('done');
