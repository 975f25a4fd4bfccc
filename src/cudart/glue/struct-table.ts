// The members of CUDA's structs that the server accesses. The C compiler supplies their offsets and sizes.
import { DEVICE_PROPERTIES } from './device-properties.js';

const listMembers = (prefix: string, members: readonly string[]): string[] =>
  members.map((member) => `${prefix}.${member}`);

const AXES = ['x', 'y', 'z'];
const DIMENSIONS = [...listMembers('gridDim', AXES), ...listMembers('blockDim', AXES)];
const EXTENT = ['width', 'height', 'depth'];
const PITCHED_POINTER = ['ptr', 'pitch', 'xsize', 'ysize'];

export const STRUCT_MEMBERS = {
  dim3: AXES,
  cudaLaunchConfig_t: [...DIMENSIONS, 'dynamicSmemBytes', 'stream', 'attrs', 'numAttrs'],
  cudaLaunchAttribute: ['id', 'val.cooperative', ...listMembers('val.clusterDim', AXES)],
  cudaGraphExecUpdateResultInfo: ['result'],
  'struct cudaDeviceProp': ['name', ...DEVICE_PROPERTIES.flatMap(([, member]) => member ?? [])],
  'struct cudaFuncAttributes': [
    'sharedSizeBytes',
    'localSizeBytes',
    'maxThreadsPerBlock',
    'numRegs',
    'ptxVersion',
    'binaryVersion',
    'maxDynamicSharedSizeBytes',
  ],
  'struct cudaPointerAttributes': ['type', 'device', 'devicePointer', 'hostPointer'],
  'struct cudaExtent': EXTENT,
  'struct cudaPitchedPtr': PITCHED_POINTER,
  'struct cudaMemcpy3DParms': [
    'kind',
    ...listMembers('extent', EXTENT),
    ...['src', 'dst'].flatMap((side) => [
      ...listMembers(`${side}Pos`, AXES),
      ...listMembers(`${side}Ptr`, PITCHED_POINTER),
    ]),
  ],
  'struct cudaKernelNodeParams': ['func', ...DIMENSIONS, 'sharedMemBytes', 'kernelParams', 'extra'],
  'struct cudaMemsetParams': ['dst', 'pitch', 'value', 'elementSize', 'width', 'height'],
  'struct cudaHostNodeParams': ['fn', 'userData'],
  'struct cudaMemAllocNodeParams': ['bytesize', 'dptr'],
  'struct cudaGraphNodeParams': [
    'type',
    'kernel',
    'memcpy.copyParams',
    'memset',
    'host',
    'alloc',
    'free.dptr',
    'graph.graph',
    ...listMembers('conditional', ['handle', 'type', 'size', 'phGraph_out']),
    'eventWait.event',
    'eventRecord.event',
  ],
} satisfies Record<string, readonly string[]>;

export type StructType = keyof typeof STRUCT_MEMBERS;

export function formatOffsetExpression(type: string, member: string): string {
  return `offsetof(${type}, ${member})`;
}

/** Returns the C expression for the size of `member`, or without one, of `type`. */
export function formatSizeExpression(type: string, member?: string): string {
  return member ? `sizeof(((${type} *)0)->${member})` : `sizeof(${type})`;
}
