// The plate of heat.ts, split among GPUs: mpirun -n 4 npx warpstep run examples/heat-ranks.ts [file.png] [n]
import { isDeepStrictEqual } from 'node:util';
import { createStencil } from 'warpstep/algorithms';
import { createCommunicator } from 'warpstep/nccl';
import { InputError, runMain } from './input-error.js';
import { parseImageArguments, writeFieldImage } from './stencils/field-image.js';
import { createHotPlate, diffusion, HOT } from './stencils/hot-plate.js';

await runMain(async (args) => {
  const { path, n } = parseImageArguments('heat-ranks', args, 256);
  await using communicator = await createCommunicator();
  const { rank, size, device } = communicator;
  if (size > n) throw new InputError(`n must be at least the number of ranks, ${size}`);
  const { field, shape, parameters } = createHotPlate(n);
  const getSlab = (owner: number): Float64Array =>
    field.subarray(n * Math.floor((owner * n) / size), n * Math.floor(((owner + 1) * n) / size));

  const stencil = createStencil(diffusion);
  const slab = getSlab(rank);
  const { rounds } = await stencil.run(slab, { shape: [slab.length / n, n], parameters, communicator });
  if (rank > 0) return await communicator.send(slab, 0);
  for (let peer = 1; peer < size; peer++) await communicator.receive(getSlab(peer), peer);

  const expected = createHotPlate(n).field;
  const result = await stencil.run(expected, { shape, parameters, device });
  if (!isDeepStrictEqual([rounds, field], [result.rounds, expected]))
    throw new Error('the ranks and one device disagree');
  await writeFieldImage(path, field, n, HOT);
  console.log(`A ${n} x ${n} plate settled after ${rounds} rounds on ${size} ranks. Wrote ${path}.`);
  console.log('One device stops on the same round with the same bits.');
});
