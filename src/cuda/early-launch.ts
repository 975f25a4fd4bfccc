// Programmatic dependent launch lets a kernel's blocks be scheduled while the previous kernel of the stream is still
// flushing its writes, which saves about a microsecond between them. The kernel must then wait for that flush itself.

const MIN_COMPUTE_CAPABILITY = 90;
const MIN_PTX_VERSION = 7.8;
/** From the start of the compiler's output to the opening brace of its one entry. */
const HEADER = /^\.version ([\d.]+)\n\.target sm_(\d+)\n(.*?\n\{)\n/s;
/** Inline PTX may have `shfl` or `vote` without `.sync`, which `MIN_PTX_VERSION` no longer allows. */
const REMOVED_INSTRUCTION = /\b(shfl\.(up|down|bfly|idx)|vote\.(all|any|uni|ballot))\b/;

/**
 * Returns `ptx`, from Warpstep's compiler, with that wait as its first instruction and its lines numbered as before.
 * Returns undefined if it cannot be launched early on a GPU of `computeCapability`.
 */
export function insertDependencyWait(ptx: string, computeCapability: number): string | undefined {
  // The driver's compiler may move a non-coherent load above the wait.
  if (computeCapability < MIN_COMPUTE_CAPABILITY || /\.nc\b/.test(ptx)) return undefined;
  if (REMOVED_INSTRUCTION.test(ptx)) return undefined;
  const [header, version, target, declarations] = HEADER.exec(ptx)!;
  return (
    `.version ${Math.max(Number(version), MIN_PTX_VERSION).toFixed(1)}\n` +
    `.target sm_${Math.max(Number(target), MIN_COMPUTE_CAPABILITY)}\n` +
    `${declarations} griddepcontrol.wait;\n${ptx.slice(header.length)}`
  );
}
