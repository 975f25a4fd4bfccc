// Reads a GPU's name, limits and capabilities from the driver.
import type { DeviceLimits, Dim3 } from '../abi/backend.js';
import type { Driver } from './driver.js';

const ATTRIBUTE = {
  maxThreadsPerBlock: 1,
  maxBlockDimX: 2,
  maxGridDimX: 5,
  warpSize: 10,
  clockKHz: 13,
  multiprocessors: 16,
  kernelTimeout: 17,
  l2CacheBytes: 38,
  capabilityMajor: 75,
  capabilityMinor: 76,
  cooperativeLaunch: 95,
  maxSharedBytesOptIn: 97,
  memoryPools: 115,
};

export interface DeviceAttributes {
  readonly name: string;
  readonly limits: DeviceLimits;
  readonly hasMemoryPools: boolean;
  /** The system limits the run time of kernels, as it does on a GPU that drives a display. */
  readonly hasWatchdog: boolean;
}

export function readDeviceAttributes(driver: Driver, device: number): DeviceAttributes {
  const name = Buffer.alloc(256);
  driver.callFunction('cuDeviceGetName', name, name.length, device);
  const getAttribute = (attribute: number): number =>
    driver.callForResult('cuDeviceGetAttribute', attribute, device);
  const getExtent = (x: number): Dim3 => [getAttribute(x), getAttribute(x + 1), getAttribute(x + 2)];
  return {
    name: name.toString('utf8', 0, name.indexOf(0)),
    limits: {
      multiprocessors: getAttribute(ATTRIBUTE.multiprocessors),
      maxThreadsPerBlock: getAttribute(ATTRIBUTE.maxThreadsPerBlock),
      maxBlockDim: getExtent(ATTRIBUTE.maxBlockDimX),
      maxGridDim: getExtent(ATTRIBUTE.maxGridDimX),
      maxSharedBytes: getAttribute(ATTRIBUTE.maxSharedBytesOptIn),
      memoryBytes: driver.callForResult('cuDeviceTotalMem_v2', device),
      computeCapability:
        getAttribute(ATTRIBUTE.capabilityMajor) * 10 + getAttribute(ATTRIBUTE.capabilityMinor),
      cooperativeLaunch: getAttribute(ATTRIBUTE.cooperativeLaunch) !== 0,
      warpSize: getAttribute(ATTRIBUTE.warpSize),
      clockMHz: getAttribute(ATTRIBUTE.clockKHz) / 1000,
      l2CacheBytes: getAttribute(ATTRIBUTE.l2CacheBytes),
    },
    hasMemoryPools: getAttribute(ATTRIBUTE.memoryPools) !== 0,
    hasWatchdog: getAttribute(ATTRIBUTE.kernelTimeout) !== 0,
  };
}
