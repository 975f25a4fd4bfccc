// Gray-Scott reaction-diffusion on a torus: warpstep run examples/gray-scott.ts [file.png] [n]
import { openDevice } from 'warpstep';
import { createStencil, type StencilDefinition } from 'warpstep/algorithms';
import { parseImageArguments, writeFieldImage } from './stencils/field-image.js';
import { runMain } from './input-error.js';
import { createSeededRandom } from './random.js';
import { checkFirstRounds } from './stencils/reference.js';

const SEED_SIDE = 6;

/** The substrate `u` is fed in, and the autocatalyst `v` consumes it and is removed. */
const reaction: StencilDefinition<[u: number, v: number], { feed: number; kill: number }> = {
  radius: 1,
  boundary: 'periodic',
  update(at, { feed, kill }) {
    const [u, v] = at(0, 0);
    const [laplacianU, laplacianV] = [0, 1].map(
      (k) => at(-1, 0)[k] + at(1, 0)[k] + at(0, -1)[k] + at(0, 1)[k] - 4 * at(0, 0)[k],
    );
    return [
      u + 0.2 * laplacianU - u * v * v + feed * (1 - u),
      v + 0.1 * laplacianV + u * v * v - (feed + kill) * v,
    ];
  },
};

await runMain(async (args) => {
  const device = openDevice();
  const { path, n } = parseImageArguments('gray-scott', args, device.kind === 'sim' ? 32 : 512);
  const [u, v] = [new Float64Array(n * n).fill(1), new Float64Array(n * n)];
  const random = createSeededRandom(1);
  for (let seed = 0; seed < (n / 100) ** 2; seed++) {
    const [top, left] = [0, 1].map(() => Math.floor(random() * (n - SEED_SIDE)));
    for (let y = top; y < top + SEED_SIDE; y++) v.fill(0.5, y * n + left, y * n + left + SEED_SIDE);
  }
  const options = { shape: [n, n], maxRounds: 12 * n, parameters: { feed: 0.055, kill: 0.062 } };
  await checkFirstRounds(reaction, [u, v], options);

  const { rounds } = await createStencil(reaction).run([u, v], options);
  await writeFieldImage(path, v, n, 0.45);
  console.log(`Ran ${rounds} rounds on a ${n} x ${n} torus on ${device.name}. Wrote ${path}.`);
});
