import { grid, kernel, seededRandom } from 'warpstep';

export interface Call {
  spot: number;
  strike: number;
  rate: number;
  volatility: number;
  years: number;
}

function sampleGaussian(random: () => number): number {
  return (-2 * Math.log(1 - random())) ** 0.5 * Math.cos(2 * Math.PI * random());
}

/** Returns the discounted payoff of a European call on one random path of `steps` steps. */
export function simulatePayoff(
  { spot, strike, rate, volatility, years }: Call,
  steps: number,
  random: () => number,
): number {
  const dt = years / steps;
  let price = spot;
  for (let step = 0; step < steps; step++)
    price *= Math.exp((rate - volatility ** 2 / 2) * dt + volatility * dt ** 0.5 * sampleGaussian(random));
  return Math.exp(-rate * years) * Math.max(price - strike, 0);
}

export const priceCall = kernel((call: Call, paths: number, steps: number, seed = 1) => {
  let [sum, squares] = [0, 0];
  for (const path of grid.range(paths)) {
    const paid = simulatePayoff(call, steps, seededRandom(seed, path));
    sum += paid;
    squares += paid ** 2;
  }
  const [price, meanSquare] = grid.sum([sum, squares]).map((total) => total / paths);
  return { price, error: ((meanSquare - price ** 2) / paths) ** 0.5 };
});
