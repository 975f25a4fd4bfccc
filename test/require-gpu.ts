import { openDevice } from 'warpstep';

// Global setup that fails the GPU test run immediately if there is no GPU.
export function setup() {
  console.log(`Testing on ${openDevice('cuda').name}`);
}
