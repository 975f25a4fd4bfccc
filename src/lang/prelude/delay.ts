// The kernel that implements `stream.delay`.
import type { f64 } from '../intrinsics/scalars.js';
import { sleepNs } from '../intrinsics/time.js';

export function delay(milliseconds: f64): void {
  'use gpu';
  sleepNs(milliseconds * 1e6);
}
