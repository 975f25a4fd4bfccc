// Formats times, warps and file names.
import type { TracedWarp } from '../model.js';

const UNITS = [
  [1e9, 's'],
  [1e6, 'ms'],
  [1e3, 'µs'],
  [1, 'ns'],
] as const;

/** Formats `ns` in the unit that suits `scaleNs`, with enough digits to distinguish times that differ by `stepNs`. */
export function formatTime(ns: number, stepNs = Math.max(1, ns / 100), scaleNs = ns): string {
  const [size, unit] = UNITS.find(([unitNs]) => scaleNs >= unitNs) ?? UNITS[3];
  const digits = Math.max(0, Math.ceil(Math.log10(size / stepNs) - 1e-9));
  return `${(ns / size).toFixed(digits)} ${unit}`;
}

export function formatWarpName({ block, index }: TracedWarp): string {
  return `block ${block} warp ${index}`;
}

export function getBaseName(file: string): string {
  return file.split(/[\\/]/).at(-1)!;
}
