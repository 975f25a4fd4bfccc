// Loads a specialization on a device, and turns a rejection of its PTX into a `CompileError`.
import { PtxError, type Backend, type LoadedKernel } from '../../abi/backend.js';
import { CompileError } from '../../abi/errors.js';
import { findPositionOfPtxLine } from '../../ptx/index.js';
import { createBreakpointHandler } from './inspector.js';
import type { KernelSpecialization } from './specialization.js';

function createLoadError(
  error: PtxError,
  specialization: KernelSpecialization,
  deviceName: string,
): CompileError {
  const { signature, compiled } = specialization;
  if (specialization.isExternal) {
    const frame = { ...signature.position, line: error.ptxLine || signature.position.line };
    const calls = error.position ? [frame, { ...frame, ...error.position }] : [frame];
    const fix = `It is malformed, or uses a feature that the device (${deviceName}) lacks.`;
    return new CompileError(`Failed to load PTX: ${error.message}`, fix, calls, compiled.ptx);
  }
  const position = findPositionOfPtxLine(compiled.ptx, error.ptxLine ?? 0);
  const frame = position
    ? { ...position, function: signature.name, file: decodeURI(position.file) }
    : signature.position;
  return new CompileError(
    `Failed to load the PTX of this line: ${error.message}`,
    'Check it against the PTX ISA. If this line has no inline PTX, this is a bug in Warpstep.',
    [frame],
    compiled.sources.get(frame.file),
  );
}

/** Blocks until running kernels have ended, unless `backend.canLoadWithoutBlocking()` has just returned true. */
export function loadSpecialization(backend: Backend, specialization: KernelSpecialization): LoadedKernel {
  const { manifest, traits, compiled, isExternal } = specialization;
  const { name, entry, parameters, parameterBytes, computeCapability } = manifest;
  if (computeCapability > backend.limits.computeCapability) {
    throw new Error(
      `Kernel ${name} needs sm_${computeCapability}, and ${backend.name} is sm_${backend.limits.computeCapability}.`,
    );
  }
  try {
    return backend.loadKernel(compiled.ptx, {
      name: entry,
      parameterOffsets: parameters.map(({ offset }) => offset),
      parameterBytes,
      module: traits.module,
      isExternal,
      pauseAtBreakpoint: compiled.breakpoints && createBreakpointHandler(compiled.breakpoints),
      checked: traits.checksRaces ? manifest : undefined,
    });
  } catch (error) {
    throw error instanceof PtxError ? createLoadError(error, specialization, backend.name) : error;
  }
}
