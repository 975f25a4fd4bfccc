// The part of cuda.h that Warpstep uses, and where to find the library that implements it.
import { existsSync } from 'node:fs';
import { join } from 'node:path';

/** A context, stream, event, module or similar: an address below 2^53. */
export type Handle = number;

export const STATUS = {
  outOfMemory: 2,
  stubLibrary: 34,
  noDevice: 100,
  notReady: 600,
} as const;

const [HANDLE, SIZE, POINTER, UNSIGNED, INT] = ['uint64', 'size_t', 'void *', 'uint32', 'int'];

/** The parameter types of each function. All of them exist in every driver from 525 on. */
export const SIGNATURES = {
  cuInit: [UNSIGNED],
  cuDeviceGetCount: [POINTER],
  cuDeviceGet: [POINTER, INT],
  cuDeviceGetName: [POINTER, INT, INT],
  cuDeviceGetAttribute: [POINTER, INT, INT],
  cuDeviceTotalMem_v2: [POINTER, INT],
  cuDevicePrimaryCtxRetain: [POINTER, INT],
  cuCtxCreate_v2: [POINTER, UNSIGNED, INT],
  cuCtxDestroy_v2: [HANDLE],
  cuCtxGetLimit: [POINTER, INT],
  cuCtxSetLimit: [INT, SIZE],
  cuCtxPopCurrent_v2: [POINTER],
  cuCtxGetCurrent: [POINTER],
  cuCtxSetCurrent: [HANDLE],
  cuModuleLoadDataEx: [POINTER, 'str', UNSIGNED, POINTER, POINTER],
  cuModuleGetFunction: [POINTER, HANDLE, 'str'],
  cuModuleUnload: [HANDLE],
  cuFuncGetAttribute: [POINTER, INT, HANDLE],
  cuFuncSetAttribute: [HANDLE, INT, INT],
  cuOccupancyMaxActiveBlocksPerMultiprocessor: [POINTER, HANDLE, INT, SIZE],
  cuLaunchKernelEx: [HANDLE, HANDLE, HANDLE, HANDLE],
  cuMemPoolCreate: [POINTER, POINTER],
  cuMemPoolSetAttribute: [HANDLE, INT, POINTER],
  cuMemAllocFromPoolAsync: [POINTER, SIZE, HANDLE, HANDLE],
  cuMemPoolTrimTo: [HANDLE, SIZE],
  cuMemPoolDestroy: [HANDLE],
  cuMemAlloc_v2: [POINTER, SIZE],
  cuMemFree_v2: [HANDLE],
  cuMemFreeAsync: [HANDLE, HANDLE],
  cuMemHostAlloc: [POINTER, SIZE, UNSIGNED],
  cuMemFreeHost: [HANDLE],
  cuPointerGetAttributes: [UNSIGNED, POINTER, POINTER, HANDLE],
  cuMemcpyAsync: [HANDLE, HANDLE, SIZE, HANDLE],
  cuMemcpyHtoDAsync_v2: [HANDLE, POINTER, SIZE, HANDLE],
  cuMemcpyDtoHAsync_v2: [POINTER, HANDLE, SIZE, HANDLE],
  cuMemsetD8Async: [HANDLE, 'uint8', SIZE, HANDLE],
  cuMemsetD16Async: [HANDLE, 'uint16', SIZE, HANDLE],
  cuMemsetD32Async: [HANDLE, UNSIGNED, SIZE, HANDLE],
  cuMemsetD2D32Async: [HANDLE, SIZE, UNSIGNED, SIZE, SIZE, HANDLE],
  cuStreamCreate: [POINTER, UNSIGNED],
  cuStreamDestroy_v2: [HANDLE],
  cuStreamQuery: [HANDLE],
  cuStreamSynchronize: [HANDLE],
  cuStreamWaitEvent: [HANDLE, HANDLE, UNSIGNED],
  cuStreamBeginCapture_v2: [HANDLE, INT],
  cuStreamEndCapture: [HANDLE, POINTER],
  cuGraphInstantiateWithFlags: [POINTER, HANDLE, HANDLE],
  cuGraphDestroy: [HANDLE],
  cuGraphLaunch: [HANDLE, HANDLE],
  cuGraphExecDestroy: [HANDLE],
  cuEventCreate: [POINTER, UNSIGNED],
  cuEventRecord: [HANDLE, HANDLE],
  cuEventQuery: [HANDLE],
  cuEventSynchronize: [HANDLE],
  cuEventElapsedTime: [POINTER, HANDLE, HANDLE],
} satisfies Record<string, string[]>;

export type CallName = keyof typeof SIGNATURES;

/** Returns the driver's library, and the files that show that a driver is installed even if the library fails to load. */
export function locateDriver(): { library: string; installedFiles: string[] } {
  if (process.platform === 'win32') {
    const library = join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'nvcuda.dll');
    return { library, installedFiles: [library] };
  }
  // WSL mounts the Windows driver's library here, and does not always add it to the loader's path.
  const wslLibrary = '/usr/lib/wsl/lib/libcuda.so.1';
  return {
    library: existsSync(wslLibrary) ? wslLibrary : 'libcuda.so.1',
    installedFiles: [wslLibrary, '/dev/nvidiactl'],
  };
}
