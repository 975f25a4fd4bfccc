// The steady temperature of a plate with a hot top edge: warpstep run examples/heat.ts [file.png] [n]
import { openDevice } from 'warpstep';
import { createStencil } from 'warpstep/algorithms';
import { runMain } from './input-error.js';
import { parseImageArguments, writeFieldImage } from './stencils/field-image.js';
import { createHotPlate, diffusion, HOT } from './stencils/hot-plate.js';
import { checkFirstRounds } from './stencils/reference.js';

await runMain(async (args) => {
  const device = openDevice();
  const { path, n } = parseImageArguments('heat', args, device.kind === 'sim' ? 32 : 512);
  const { field, ...options } = createHotPlate(n);
  await checkFirstRounds(diffusion, field, options);

  const { rounds } = await createStencil(diffusion).run(field, options);
  await writeFieldImage(path, field, n, HOT);
  console.log(`A ${n} x ${n} plate settled after ${rounds} rounds on ${device.name}. Wrote ${path}.`);
});
