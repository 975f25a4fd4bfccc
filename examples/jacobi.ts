// Heat diffusion in a plate, in one launch: warpstep run examples/jacobi.ts [n] [tolerance]
import { runMain } from './input-error.js';
import { solveJacobi } from './jacobi-kernel.js';
import { relaxPlate } from './plate.js';

await runMain((args) =>
  relaxPlate('examples/jacobi.ts', args, async (even, n, tolerance) => {
    const odd = even.slice();
    const rounds = await solveJacobi.run(even, odd, n, tolerance);
    return { rounds, field: rounds % 2 === 0 ? even : odd };
  }),
);
