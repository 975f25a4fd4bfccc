// The registration of device code, launches, and the attributes and occupancy of kernels.
import type { BackendLaunchConfig } from '../../abi/backend.js';
import type { Dim3 } from '../../abi/scalars.js';
import { CudaError, UnsupportedError } from '../errors.js';
import { formatSizeExpression } from '../glue/struct-table.js';
import type { Struct } from '../host/header-constants.js';
import { translateRegisteredPointers } from '../memory/registered-memory.js';
import type { NodeAction } from '../work/graphs.js';
import { KernelLaunch } from '../work/launches.js';
import { acceptHint, type Arguments, type Call, type Handler, type Handlers } from './call.js';
import { copyString } from './devices.js';

/** PTX has no register allocation. This many never limit occupancy. */
const REGISTERS_PER_THREAD = 32;

/** `stub` is the kernel's address in the host, and `argumentList` is that of the pointers to its arguments. */
async function createLaunchAction(
  call: Call,
  stub: number,
  config: BackendLaunchConfig,
  argumentList: number,
): Promise<NodeAction> {
  const { context, thread } = call;
  const kernelFunction = await context.modules.getFunction(stub);
  const parameters = Buffer.alloc(kernelFunction.parameterBytes);
  if (argumentList === 0 && parameters.length > 0)
    throw new CudaError('cudaErrorInvalidValue', 'The list of arguments is null.', 'failed-launch');
  const addresses = await thread.readPointers(argumentList, kernelFunction.parameters.length);
  await Promise.all(
    kernelFunction.parameters.map(async ({ offset, bytes }, index) =>
      parameters.set(await thread.readBytes(addresses[index], bytes), offset),
    ),
  );
  translateRegisteredPointers(context.memory, parameters);
  return { type: 'Kernel', work: new KernelLaunch(context, call.site, kernelFunction, config, parameters) };
}

function readLaunchConfig(struct: Struct, sharedMember: string, cooperative: boolean): BackendLaunchConfig {
  const dynamicSharedBytes = struct.getMember(sharedMember);
  return {
    blocks: struct.getVector('gridDim.'),
    threadsPerBlock: struct.getVector('blockDim.'),
    dynamicSharedBytes,
    cooperative,
  };
}

export async function readKernelParameters(address: number, call: Call): Promise<NodeAction> {
  const parameters = await call.readStruct('struct cudaKernelNodeParams', address);
  if (parameters.getMember('extra') !== 0)
    throw new UnsupportedError('The member `extra` of cudaKernelNodeParams is not supported.');
  const config = readLaunchConfig(parameters, 'sharedMemBytes', false);
  return createLaunchAction(call, parameters.getMember('func'), config, parameters.getMember('kernelParams'));
}

async function readDimensions(
  { gridDim, blockDim }: Arguments,
  call: Call,
): Promise<{ blocks: Dim3; threadsPerBlock: Dim3 }> {
  const [grid, block] = await Promise.all([
    call.readStruct('dim3', gridDim),
    call.readStruct('dim3', blockDim),
  ]);
  return { blocks: grid.getVector(), threadsPerBlock: block.getVector() };
}

async function launchKernel(args: Arguments, call: Call, cooperative = false): Promise<void> {
  const config = { ...(await readDimensions(args, call)), dynamicSharedBytes: args.sharedMem, cooperative };
  call.submitAction(args.stream, await createLaunchAction(call, args.func, config, args.args));
}

/** Returns whether the attributes in the `cudaLaunchConfig_t` make the launch cooperative. The rest are hints. */
async function readCooperativeAttribute(config: Struct, call: Call): Promise<boolean> {
  const { constants } = call.context;
  const attributeBytes = constants.getValue(formatSizeExpression('cudaLaunchAttribute'));
  let isCooperative = false;
  for (let index = 0; index < config.getMember('numAttrs'); index++) {
    const attribute = await call.readStruct(
      'cudaLaunchAttribute',
      config.getMember('attrs') + index * attributeBytes,
    );
    const name = constants.findEnumerator('cudaLaunchAttribute', attribute.getMember('id')) ?? '';
    if (name === 'Cooperative') isCooperative = attribute.getMember('val.cooperative') !== 0;
    const hasCluster =
      name === 'ClusterDimension' && attribute.getVector('val.clusterDim.').some((length) => length > 1);
    if (hasCluster || /Event|DeviceUpdatable/.test(name))
      throw new UnsupportedError(`cudaLaunchAttribute${name} is not supported.`);
  }
  return isCooperative;
}

const writeOccupancy: Handler = async ({ numBlocks, func, blockSize, dynamicSMemSize }, call) => {
  const { modules, model } = call.context;
  const kernelFunction = await modules.getFunction(func);
  if (blockSize < 1)
    throw new CudaError('cudaErrorInvalidValue', `blockSize must be positive, not ${blockSize}.`);
  const fits = dynamicSMemSize <= kernelFunction.maxDynamicSharedBytes;
  const residentCount = fits
    ? kernelFunction.getKernel().getResidentBlockCount(blockSize, dynamicSMemSize)
    : 0;
  call.writeInt32(numBlocks, Math.floor(residentCount / model.limits.multiprocessors));
};

/** A kernel's handle is the address of its stub. */
const writeKernelHandle: Handler = ({ kernelPtr, entryFuncAddr }, call) =>
  call.writeInt64(kernelPtr, entryFuncAddr);

export const KERNEL_HANDLERS: Handlers = {
  __cudaRegisterFatBinary: acceptHint,
  async __cudaRegisterFatBinaryEnd({ handle }, { context: { modules } }) {
    // Managed variables are loaded before any allocation, while their addresses are low enough for the host to map.
    if (modules.managedVariables.values().some((variable) => variable.handle === handle))
      await modules.loadModule(handle);
  },
  __cudaUnregisterFatBinary: ({ handle }, { context }) => context.modules.unloadModule(handle),
  __cudaRegisterFunction: ({ handle, func, name }, { context }) =>
    void context.modules.registrations.set(func, { handle, nameAddress: name }),
  __cudaRegisterVar: ({ handle, symbol, name }, { context }) =>
    void context.modules.registrations.set(symbol, { handle, nameAddress: name }),
  __cudaRegisterManagedVar: ({ handle, pointer, name }, { context }) =>
    void context.modules.managedVariables.set(pointer, { handle, nameAddress: name }),
  __cudaInitModule: ({ handle }, { context }) => context.modules.loadModule(handle).then(() => 1),
  __cudaGetKernel: writeKernelHandle,
  cudaGetKernel: writeKernelHandle,

  async __cudaPushCallConfiguration(args, call) {
    call.state.callConfigurations.push({
      ...(await readDimensions(args, call)),
      sharedBytes: args.sharedMem,
      stream: args.stream,
      site: call.site,
    });
  },
  __cudaPopCallConfiguration({ gridDim, blockDim, sharedMem, stream }, call) {
    const configuration = call.state.callConfigurations.pop();
    if (!configuration)
      throw new CudaError(
        'cudaErrorInvalidConfiguration',
        'A kernel is called without <<<...>>>.',
        'failed-launch',
      );
    call.writeOutput(gridDim, Uint32Array.from(configuration.blocks));
    call.writeOutput(blockDim, Uint32Array.from(configuration.threadsPerBlock));
    call.writeInt64(sharedMem, configuration.sharedBytes);
    call.writeInt64(stream, configuration.stream);
    call.state.launchSite = configuration.site;
  },
  __cudaLaunchKernel(args, call) {
    // This call comes from nvcc's stub, whose debug information has the line of the kernel.
    call.site = call.state.launchSite ?? call.site;
    return launchKernel(args, call);
  },
  cudaLaunchKernel: launchKernel,
  cudaLaunchCooperativeKernel: (args, call) => launchKernel(args, call, true),
  async cudaLaunchKernelExC({ config, func, args }, call) {
    const struct = await call.readStruct('cudaLaunchConfig_t', config);
    const launchConfig = readLaunchConfig(
      struct,
      'dynamicSmemBytes',
      await readCooperativeAttribute(struct, call),
    );
    call.submitAction(struct.getMember('stream'), await createLaunchAction(call, func, launchConfig, args));
  },

  async cudaFuncGetAttributes({ attr, func }, call) {
    const kernelFunction = await call.context.modules.getFunction(func);
    const { staticSharedBytes, localBytesPerThread, maxThreadsPerBlock } = kernelFunction.getKernel();
    const attributes = call.createStruct('struct cudaFuncAttributes', {
      sharedSizeBytes: staticSharedBytes,
      localSizeBytes: localBytesPerThread,
      maxThreadsPerBlock,
      numRegs: REGISTERS_PER_THREAD,
      ptxVersion: kernelFunction.module.target,
      binaryVersion: call.context.model.limits.computeCapability,
      maxDynamicSharedSizeBytes: kernelFunction.maxDynamicSharedBytes,
    });
    call.writeOutput(attr, attributes.bytes);
  },
  async cudaFuncSetAttribute({ func, attr, value }, { context }) {
    const kernelFunction = await context.modules.getFunction(func);
    const name = context.constants.findEnumerator('cudaFuncAttribute', attr) ?? '';
    if (name.startsWith('RequiredCluster') && value > 1)
      throw new UnsupportedError(`cudaFuncAttribute${name} is not supported.`);
    if (name !== 'MaxDynamicSharedMemorySize') return;
    const limit = context.model.limits.maxSharedBytes - kernelFunction.getKernel().staticSharedBytes;
    if (value < 0 || value > limit)
      throw new CudaError(
        'cudaErrorInvalidValue',
        `Kernel ${kernelFunction.name} can have ${limit} bytes of dynamic shared memory, not ${value}.`,
      );
    kernelFunction.dynamicSharedLimit = value;
  },
  cudaFuncGetName: async ({ name, func }, call) =>
    call.writeInt64(name, await copyString(call, (await call.context.modules.getFunction(func)).entry.name)),
  cudaFuncSetCacheConfig: acceptHint,
  cudaFuncSetSharedMemConfig: acceptHint,
  cudaOccupancyMaxActiveBlocksPerMultiprocessor: writeOccupancy,
  cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags: writeOccupancy,
  async cudaOccupancyAvailableDynamicSMemPerBlock({ dynamicSmemSize, func, numBlocks }, call) {
    const { modules, model } = call.context;
    const kernelFunction = await modules.getFunction(func);
    if (numBlocks < 1)
      throw new CudaError('cudaErrorInvalidValue', `numBlocks must be positive, not ${numBlocks}.`);
    const blockBytes =
      Math.floor(model.sharedBytesPerMultiprocessor / numBlocks) - model.reservedSharedBytesPerBlock;
    const availableBytes = Math.max(blockBytes - kernelFunction.getKernel().staticSharedBytes, 0);
    call.writeInt64(dynamicSmemSize, Math.min(availableBytes, kernelFunction.maxDynamicSharedBytes));
  },
};
