// An item type that worklist.test.ts imports.
import type { f32, f64, i32, u64 } from 'warpstep';

export interface ChainItem {
  isLast: boolean;
  pair: [f32, u64];
  weight: f64;
  depth: i32;
}
