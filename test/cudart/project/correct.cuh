// Correct uses of the runtime API, which must have no finding. They can also run on a GPU.
#include <unistd.h>
#include <atomic>
#include <thread>
#include <vector>
#include "common.cuh"

constexpr int COUNT = 64, BYTES = COUNT * sizeof(int);

struct Step { char tag; double factor; int *data; };

__device__ int deviceTotal = 5;
__constant__ int table[4];
__managed__ int managedTotal = 7;

__global__ void fill(int *data, int value) { data[threadIdx.x] = value + threadIdx.x; }
__global__ void add(int *data, int value) { data[threadIdx.x] += value; }
__global__ void scale(char offset, Step step) { step.data[threadIdx.x] = step.data[threadIdx.x] * step.factor + step.tag + offset; }
__global__ void fillBytes(char *data, int stride) { data[stride * threadIdx.x] = 1; }
__global__ void count(int *counter) { atomicAdd(counter, 1); }
__global__ void addVariables() { managedTotal += deviceTotal += table[2]; }
__global__ void setFlag(volatile int *flag) { *flag = 1; }
__global__ void waitForFlag(volatile int *flag) { while (!*flag) {} }
__global__ void countUntilFlag(volatile int *flag) { while (!*flag) atomicAdd((int *)flag + 1, 1), __nanosleep(1000); }
__global__ void useShared(int *data) { extern __shared__ int cells[]; cells[20000] = 3; *data = cells[20000]; }

__global__ void countDown(int *data, cudaGraphConditionalHandle condition) { cudaGraphSetConditional(condition, --*data > 0); }
__global__ void countRepeatedly(int *counter, int updateCount) {
  for (int i = 0; i < updateCount; i++) atomicAdd_system(counter, 1);
  atomicExch_system(counter + 1, 1);
}
__global__ void finishChildren(int *data, int *temporary) { data[COUNT - 1] += temporary[COUNT - 1]; cudaFree(temporary); }
__global__ void launchChildren(int *data) {
  int *temporary;
  cudaMalloc(&temporary, BYTES);
  finishChildren<<<1, 1, 0, cudaStreamTailLaunch>>>(data, temporary);
  fill<<<1, COUNT>>>(temporary, 7);
  cudaMemcpyAsync(data, temporary, BYTES, cudaMemcpyDeviceToDevice);
}

static int readLast(const int *data) {
  int value;
  CHECK(cudaMemcpy(&value, data + COUNT - 1, sizeof value, cudaMemcpyDeviceToHost));
  return value - (COUNT - 1);
}

static void testDevice(int *data) {
  cudaDeviceProp properties;
  int value;
  CHECK(cudaGetDeviceProperties(&properties, 0));
  CHECK(cudaDeviceGetAttribute(&value, cudaDevAttrMultiProcessorCount, 0));
  EXPECT(value == properties.multiProcessorCount && properties.warpSize == 32 && properties.maxThreadsDim[2] == 64);
  CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, fill, 256, 0));
  EXPECT(value == properties.maxThreadsPerMultiProcessor / 256);
  CHECK(cudaFuncSetAttribute(useShared, cudaFuncAttributeMaxDynamicSharedMemorySize, 90000));
  useShared<<<1, 1, 90000>>>(data + COUNT - 1);
  EXPECT(readLast(data) == 3 - (COUNT - 1));

  int start = 10;
  void *arguments[] = {&data, &start};
  CHECK(cudaLaunchCooperativeKernel(fill, 1, COUNT, arguments));
  scale<<<1, COUNT>>>(-1, {3, 1.0, data});
  cudaLaunchAttribute attribute = {cudaLaunchAttributeCooperative};
  attribute.val.cooperative = 1;
  cudaLaunchConfig_t config = {1, COUNT, 0, 0, &attribute, 1};
  CHECK(cudaLaunchKernelEx(&config, add, data, 100));
  EXPECT(readLast(data) == 112);
}

static void testHostMemory(int *data) {
  int *managed, *pinned, *mapped;
  CHECK(cudaMallocManaged(&managed, BYTES));
  CHECK(cudaHostAlloc(&pinned, BYTES, cudaHostAllocMapped));
  std::vector<int> registered(COUNT, 30);
  CHECK(cudaHostRegister(registered.data(), BYTES, cudaHostRegisterMapped));
  CHECK(cudaHostGetDevicePointer(&mapped, registered.data(), 0));
  CHECK(cudaMemset(managed, 0, BYTES));
  for (int i = 0; i < COUNT; i++) managed[i] = 10, pinned[i] = 20;
  for (int *pointer : {managed, pinned, mapped, registered.data()}) add<<<1, COUNT>>>(pointer, 1);
  CHECK(cudaMemcpyAsync(data, registered.data(), BYTES, cudaMemcpyHostToDevice));
  CHECK(cudaDeviceSynchronize());
  EXPECT(managed[9] == 11 && pinned[9] == 21 && registered[9] == 32 && readLast(data) == 32 - (COUNT - 1));
  cudaPointerAttributes attributes;
  CHECK(cudaPointerGetAttributes(&attributes, managed + 1));
  EXPECT(attributes.type == cudaMemoryTypeManaged && attributes.hostPointer == managed + 1);
  CHECK(cudaPointerGetAttributes(&attributes, &mapped));
  EXPECT(attributes.type == cudaMemoryTypeUnregistered);

  pinned[0] = 0;
  waitForFlag<<<1, 1>>>(pinned);
  EXPECT_STATUS(cudaStreamQuery(0), cudaErrorNotReady);
  *(volatile int *)pinned = 1;
  CHECK(cudaStreamSynchronize(0));
  CHECK(cudaHostUnregister(registered.data()));
  CHECK(cudaFreeHost(pinned));
  CHECK(cudaFree(managed));
}

static void testPitchedMemory() {
  char rows[2][3][5], copied[3][2] = {};
  for (int i = 0; i < 30; i++) (&rows[0][0][0])[i] = i;
  cudaPitchedPtr volume;
  CHECK(cudaMalloc3D(&volume, {5, 3, 2}));
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = {rows, 5, 5, 3}, copy.dstPtr = volume, copy.extent = {5, 3, 2}, copy.kind = cudaMemcpyHostToDevice;
  CHECK(cudaMemcpy3D(&copy));
  char *slice = (char *)volume.ptr + 3 * volume.pitch;
  CHECK(cudaMemset2D(slice + 2, volume.pitch, 99, 1, 2));
  CHECK(cudaMemcpy2D(copied, 2, slice + 1, volume.pitch, 2, 3, cudaMemcpyDefault));
  EXPECT(memcmp(copied, "\x10\x63\x15\x63\x1a\x1b", 6) == 0);
  CHECK(cudaFree(volume.ptr));
}

static void testVariables() {
  int value = 100;
  EXPECT(managedTotal++ == 7);
  CHECK(cudaMemcpyToSymbol(table, &value, sizeof value, 2 * sizeof value));
  addVariables<<<1, 1>>>();
  CHECK(cudaMemcpyFromSymbol(&value, deviceTotal, sizeof value));
  EXPECT(value == 105 && managedTotal == 113);
}

static void testStreams(int *data, cudaStream_t first, cudaStream_t second) {
  cudaEvent_t start, end;
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreate(&end));
  static int hostValues[COUNT], *pinned;
  CHECK(cudaMallocHost(&pinned, BYTES));
  CHECK(cudaEventRecord(start, first));
  hostValues[5] = 1;
  CHECK(cudaMemcpyAsync(data, hostValues, BYTES, cudaMemcpyHostToDevice, first));
  hostValues[5] = 2;
  CHECK(cudaEventRecord(end, first));
  CHECK(cudaStreamWaitEvent(second, end));
  add<<<1, COUNT, 0, second>>>(data, 10);
  CHECK(cudaMemcpyAsync(pinned, data, BYTES, cudaMemcpyDeviceToHost, second));
  CHECK(cudaLaunchHostFunc(second, [](void *result) { *(int *)result = pinned[5]; }, &hostValues[6]));
  CHECK(cudaStreamAddCallback(second, [](cudaStream_t, cudaError_t status, void *) { hostValues[6] += 1 + status; }, nullptr, 0));
  while (cudaStreamQuery(second) == cudaErrorNotReady) {}
  float milliseconds;
  CHECK(cudaEventElapsedTime(&milliseconds, start, end));
  EXPECT(hostValues[6] == 12 && milliseconds > 0);

  // Unordered work that touches alternate bytes, or uses only atomics.
  fillBytes<<<1, COUNT, 0, first>>>((char *)data, 2);
  fillBytes<<<1, COUNT, 0, second>>>((char *)data + 1, 2);
  for (cudaStream_t stream : {first, second}) count<<<2, 2, 0, stream>>>(data + COUNT - 1);
  CHECK(cudaDeviceSynchronize());
  EXPECT(readLast(data) == 18 - (COUNT - 1));

  // The legacy stream orders blocking streams.
  cudaStream_t blocking;
  CHECK(cudaStreamCreate(&blocking));
  fill<<<1, COUNT, 0, blocking>>>(data, 1);
  add<<<1, COUNT>>>(data, 2);
  add<<<1, COUNT, 0, cudaStreamPerThread>>>(data, 3);
  EXPECT(readLast(data) == 6);

  // A copy of pageable memory follows the callback that writes its source.
  CHECK(cudaLaunchHostFunc(0, [](void *) { hostValues[COUNT - 1] = COUNT + 7; }, nullptr));
  CHECK(cudaMemcpy(data, hostValues, BYTES, cudaMemcpyHostToDevice));
  EXPECT(readLast(data) == 8);

  // A callback tells the host that the work before it has completed.
  static std::atomic<bool> isFilled;
  fill<<<1, COUNT, 0, first>>>(data, 1);
  CHECK(cudaLaunchHostFunc(first, [](void *) { isFilled = true; }, nullptr));
  while (!isFilled) usleep(1000);
  add<<<1, COUNT, 0, second>>>(data, 1);
  CHECK(cudaDeviceSynchronize());

  // The first launch loads the kernel, which on a GPU would wait for the one that spins.
  setFlag<<<1, 1>>>(data);
  CHECK(cudaMemset(data, 0, sizeof *data));
  CHECK(cudaDeviceSynchronize());
  waitForFlag<<<1, 1, 0, first>>>(data);
  setFlag<<<1, 1, 0, second>>>(data);
  CHECK(cudaFreeHost(pinned));
  CHECK(cudaDeviceSynchronize());
}

static void testThreads() {
  std::vector<std::thread> threads;
  for (int index = 0; index < 3; index++) {
    threads.emplace_back([index] {
      int *data;
      CHECK(cudaMallocAsync(&data, BYTES, cudaStreamPerThread));
      fill<<<1, COUNT, 0, cudaStreamPerThread>>>(data, index);
      EXPECT(readLast(data) == index);
      CHECK(index == 0 ? cudaFree(data) : cudaFreeAsync(data, cudaStreamPerThread));
    });
  }
  for (auto &thread : threads) thread.join();

  // Each of two threads that wait for the device waits for the kernel.
  int *flag;
  CHECK(cudaMallocHost(&flag, sizeof *flag));
  *flag = 0;
  waitForFlag<<<1, 1>>>(flag);
  auto waitForDevice = [flag] {
    CHECK(cudaDeviceSynchronize());
    EXPECT(*(volatile int *)flag == 1);
  };
  std::thread first(waitForDevice), second(waitForDevice);
  usleep(100000);
  *(volatile int *)flag = 1;
  first.join(), second.join();
  CHECK(cudaFreeHost(flag));
}

static void testCapture(int *data, cudaStream_t first, cudaStream_t second) {
  cudaEvent_t event;
  CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  cudaGraphExec_t executable = nullptr;
  for (int value : {1, 20}) {
    int *temporary;
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    CHECK(cudaEventRecord(event, first));
    CHECK(cudaStreamWaitEvent(second, event));
    fill<<<1, COUNT, 0, second>>>(data, value);
    CHECK(cudaEventRecord(event, second));
    CHECK(cudaStreamWaitEvent(first, event));
    add<<<1, COUNT, 0, first>>>(data, value);
    CHECK(cudaStreamEndCapture(first, &graph));
    cudaGraphExecUpdateResultInfo result;
    CHECK(executable ? cudaGraphExecUpdate(executable, graph, &result) : cudaGraphInstantiate(&executable, graph));
    CHECK(cudaGraphDestroy(graph));
    for (cudaStream_t stream : {first, second}) CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaStreamSynchronize(second));
    EXPECT(readLast(data) == 2 * value);

    cudaGraphExec_t allocating;
    CHECK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    CHECK(cudaMallocAsync(&temporary, BYTES, first));
    fill<<<1, COUNT, 0, first>>>(temporary, -value);
    CHECK(cudaMemcpyAsync(data, temporary, BYTES, cudaMemcpyDeviceToDevice, first));
    CHECK(cudaFreeAsync(temporary, first));
    CHECK(cudaStreamEndCapture(first, &graph));
    CHECK(cudaGraphInstantiate(&allocating, graph));
    for (int round = 0; round < 2; round++) CHECK(cudaGraphLaunch(allocating, first));
    CHECK(cudaStreamSynchronize(first));
    EXPECT(readLast(data) == -value);
  }
}

static void testCaptureModes(cudaStream_t stream) {
  auto allocateMemory = [] {
    int *temporary;
    CHECK(cudaMalloc(&temporary, BYTES));
  };
  cudaGraph_t graph;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  allocateMemory();
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  std::thread(allocateMemory).join();
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  CHECK(cudaThreadExchangeStreamCaptureMode(&mode));
  EXPECT(mode == cudaStreamCaptureModeGlobal);
  allocateMemory();
  CHECK(cudaThreadExchangeStreamCaptureMode(&mode));
  CHECK(cudaStreamEndCapture(stream, &graph));
}

static void testGraphNodes(int *data) {
  cudaGraph_t graph;
  cudaGraphNode_t nodes[4];
  cudaGraphExec_t executable;
  int value = 1, result = 0;
  void *arguments[] = {&data, &value};
  cudaMemsetParams fillParameters = {data, 0, 1000, sizeof(int), COUNT, 1};
  cudaKernelNodeParams kernelParameters = {(void *)add, 1, COUNT, 0, arguments};
  cudaGraphNodeParams hostParameters = {cudaGraphNodeTypeHost};
  hostParameters.host = {[](void *total) { *(int *)total *= 2; }, &result};
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphAddKernelNode(&nodes[1], graph, nullptr, 0, &kernelParameters));
  CHECK(cudaGraphAddMemsetNode(&nodes[0], graph, nullptr, 0, &fillParameters));
  CHECK(cudaGraphAddDependencies(graph, &nodes[0], &nodes[1], nullptr, 1));
  CHECK(cudaGraphAddMemcpyNode1D(&nodes[2], graph, &nodes[1], 1, &result, data, sizeof result, cudaMemcpyDeviceToHost));
  CHECK(cudaGraphAddNode(&nodes[3], graph, &nodes[2], nullptr, 1, &hostParameters));
  size_t nodeCount;
  CHECK(cudaGraphGetNodes(graph, nullptr, &nodeCount));
  CHECK(cudaGraphInstantiate(&executable, graph));
  value = 5;
  CHECK(cudaGraphExecKernelNodeSetParams(executable, nodes[1], &kernelParameters));
  CHECK(cudaGraphLaunch(executable, 0));
  CHECK(cudaDeviceSynchronize());
  EXPECT(nodeCount == 4 && result == 2010);
}

static void testConditionalNode(int *data) {
  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaGraphExec_t executable;
  cudaGraphNodeParams loop = {cudaGraphNodeTypeConditional};
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
  loop.conditional.type = cudaGraphCondTypeWhile, loop.conditional.size = 1;
  CHECK(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
  int *last = data + COUNT - 1, start = 3;
  void *arguments[] = {&last, &loop.conditional.handle};
  cudaKernelNodeParams body = {(void *)countDown, 1, 1, 0, arguments};
  CHECK(cudaGraphAddKernelNode(&node, loop.conditional.phGraph_out[0], nullptr, 0, &body));
  CHECK(cudaGraphInstantiate(&executable, graph));
  CHECK(cudaMemcpy(last, &start, sizeof start, cudaMemcpyHostToDevice));
  for (int round = 0; round < 2; round++) CHECK(cudaGraphLaunch(executable, 0));
  EXPECT(readLast(data) == -1 - (COUNT - 1));
}

static void testChildLaunches(int *data) {
  launchChildren<<<1, 1>>>(data);
  EXPECT(readLast(data) == 2 * (7 + COUNT - 1) - (COUNT - 1));
}

static void testSystemAtomics() {
  constexpr int UPDATE_COUNT = 200000;
  int *counter, hostCount = 0;
  CHECK(cudaMallocManaged(&counter, 2 * sizeof *counter));
  counter[0] = counter[1] = 0;
  countRepeatedly<<<1, 1>>>(counter, UPDATE_COUNT);
  for (; __atomic_load_n(counter + 1, __ATOMIC_RELAXED) == 0; hostCount++) __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
  CHECK(cudaDeviceSynchronize());
  EXPECT(*counter == UPDATE_COUNT + hostCount);
  CHECK(cudaFree(counter));
}

void runCorrectUses() {
  int *data;
  cudaStream_t first, second;
  CHECK(cudaMalloc(&data, BYTES));
  CHECK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
  CHECK(cudaStreamCreateWithPriority(&second, cudaStreamNonBlocking, -1));
  testDevice(data);
  testHostMemory(data);
  testPitchedMemory();
  testVariables();
  testStreams(data, first, second);
  testThreads();
  testCapture(data, first, second);
  testCaptureModes(first);
  testGraphNodes(data);
  testConditionalNode(data);
  testChildLaunches(data);
  testSystemAtomics();

  // With --launch-limit, some of these are replayed.
  for (int round = 0; round < 6; round++) {
    fill<<<1, COUNT>>>(data, round / 3);
    for (int step = 0; step < 2; step++) add<<<1, COUNT>>>(data, 10);
    EXPECT(readLast(data) == 20 + round / 3);
  }
  CHECK(cudaGetLastError());
  CHECK(cudaDeviceReset());
}

// This wait changes memory, so the simulator cannot prove that it is one.
void runHandshake() {
  int *flag, one = 1;
  cudaStream_t first, second;
  CHECK(cudaMalloc(&flag, BYTES));
  CHECK(cudaMemset(flag, 0, BYTES));
  CHECK(cudaStreamCreate(&first));
  CHECK(cudaStreamCreate(&second));
  countUntilFlag<<<1, 1, 0, first>>>(flag);
  CHECK(cudaMemcpyAsync(flag, &one, sizeof one, cudaMemcpyHostToDevice, second));
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaFree(flag));
}
