// Device functions and constants in a module that has no kernel.
export const GRAVITY = 9.5;

export function computeLengthSquared(x: number, y: number): number {
  'use gpu';
  return computeSquare(x) + computeSquare(y);
}

function computeSquare(value: number): number {
  return value * value;
}
