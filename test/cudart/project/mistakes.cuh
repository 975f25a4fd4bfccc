// Each line with a `finding:` comment must be reported under that rule, and no other line may be.
#include "common.cuh"

__global__ void produce(int *output) { output[threadIdx.x] = 1; }
__global__ void consume(const int *input, int *output) { output[threadIdx.x] = input[threadIdx.x]; }
__global__ void increment(int *counters) { counters[threadIdx.x]++; }  // finding: uninitialized-global
__global__ void publish(int *data, int *flag) { *data = 1; __threadfence(); atomicExch(flag, 1); }
__global__ void subscribe(int *data, int *flag) { if (atomicAdd(flag, 0)) __threadfence(), ++*data; }
__global__ void writeLate(int *output) { output[3] = 1; }  // finding: use-after-free
__global__ void writeToHost(int *output) { *output = 1; }  // finding: bounds

// None of these has undefined behavior, so the scenario can also run on a GPU.
void runRejectedCalls() {
  int values[64] = {}, *data, *unused;
  cudaStream_t stream;
  cudaGraph_t graph;
  CHECK(cudaMalloc(&data, 32 * sizeof(int)));
  CHECK(cudaStreamCreate(&stream));
  EXPECT_STATUS(cudaMemcpy(data + 1, values, 32 * sizeof(int), cudaMemcpyHostToDevice), cudaErrorInvalidValue);  // finding: copy-bounds
  EXPECT_STATUS(cudaPeekAtLastError(), cudaErrorInvalidValue);
  EXPECT_STATUS(cudaGetLastError(), cudaErrorInvalidValue);
  CHECK(cudaGetLastError());
  EXPECT_STATUS(cudaMemset(values, 0, 4), cudaErrorInvalidValue);  // finding: invalid-pointer
  EXPECT_STATUS(cudaFree(data + 1), cudaErrorInvalidValue);  // finding: invalid-pointer
  EXPECT_STATUS(cudaSetDevice(64), cudaErrorInvalidDevice);  // finding: api-error
  EXPECT_STATUS(cudaMalloc(&unused, 1ull << 50), cudaErrorMemoryAllocation);  // finding: api-error
  EXPECT(strcmp(cudaGetErrorString(cudaGetLastError()), "out of memory") == 0);
  produce<<<1, 2048>>>(data);  // finding: failed-launch
  EXPECT_STATUS(cudaGetLastError(), cudaErrorInvalidValue);
  produce<<<0, 1>>>(data);  // finding: failed-launch
  EXPECT_STATUS(cudaGetLastError(), cudaErrorInvalidValue);
  produce<<<1, 1, 50000>>>(data);  // finding: failed-launch
  EXPECT_STATUS(cudaGetLastError(), cudaErrorInvalidValue);
  void *arguments[] = {&data};
  EXPECT_STATUS(cudaLaunchCooperativeKernel(produce, 1 << 20, 1, arguments), cudaErrorCooperativeLaunchTooLarge);  // finding: failed-launch
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT_STATUS(cudaStreamSynchronize(stream), cudaErrorStreamCaptureUnsupported);  // finding: api-error
  EXPECT_STATUS(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);  // finding: api-error
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  EXPECT_STATUS(cudaMalloc(&unused, 4), cudaErrorStreamCaptureUnsupported);  // finding: api-error
  EXPECT_STATUS(cudaFree(data), cudaErrorStreamCaptureUnsupported);  // finding: api-error
  EXPECT_STATUS(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);  // finding: api-error
  CHECK(cudaFree(data));
  EXPECT_STATUS(cudaFree(data), cudaErrorInvalidValue);  // finding: use-after-free
}

void runMistakes() {
  int values[32], *input, *output, *fresh, *pinned, *pooled;
  cudaStream_t first, second;
  cudaEvent_t event;
  cudaMalloc(&input, sizeof values);
  cudaMalloc(&output, sizeof values), cudaMallocHost(&pinned, sizeof values);
  cudaMalloc((void **)&fresh, sizeof values);
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);
  cudaEventCreate(&event);

  cudaEventRecord(event, first);
  produce<<<1, 32, 0, first>>>(input);
  cudaStreamWaitEvent(second, event);
  consume<<<1, 32, 0, second>>>(input, output);  // finding: stream-race
  cudaDeviceSynchronize();

  float milliseconds;
  cudaEventRecord(event, first);
  cudaEventElapsedTime(&milliseconds, event, event);  // finding: api-error

  // The host waits for the copy only after it has enqueued the kernel.
  cudaMemcpyAsync(pinned, output, sizeof values, cudaMemcpyDeviceToHost, first);
  produce<<<1, 32, 0, second>>>(output);  // finding: stream-race
  cudaStreamSynchronize(first);
  cudaDeviceSynchronize();

  cudaMemset(input, 0, sizeof values);
  produce<<<1, 1, 0, first>>>(input + 31);  // finding: stream-race
  cudaDeviceSynchronize();

  cudaMemcpy(output, values, sizeof values, cudaMemcpyHostToDevice);
  produce<<<1, 1, 0, first>>>(output);  // finding: stream-race
  cudaDeviceSynchronize();

  publish<<<1, 1, 0, first>>>(output, input);
  subscribe<<<1, 1, 0, second>>>(output, input);  // finding: atomic-stream-race
  cudaDeviceSynchronize();

  cudaMallocAsync(&pooled, sizeof values, first);
  cudaStreamSynchronize(first);
  produce<<<1, 32, 0, second>>>(pooled);
  cudaFreeAsync(pooled, first);  // finding: stream-race
  cudaDeviceSynchronize();

  cudaMallocAsync(&pooled, sizeof values, first);
  cudaStreamSynchronize(first);
  produce<<<1, 32, 0, first>>>(pooled);
  cudaFree(pooled);  // finding: stream-race
  cudaDeviceSynchronize();

  cudaMemcpy(values, fresh, sizeof values, cudaMemcpyDeviceToHost);  // finding: uninitialized-copy
  produce<<<1, 16>>>(fresh);
  cudaMemcpy(output, fresh, sizeof values, cudaMemcpyDeviceToDevice);
  increment<<<1, 32>>>(output);

  cudaStreamDestroy(first);
  cudaStreamSynchronize(first);  // finding: invalid-handle
  cudaFree(fresh);
  cudaMemcpy(values, fresh, sizeof values, cudaMemcpyDeviceToHost);  // finding: use-after-free
  writeLate<<<1, 1>>>(fresh);
  EXPECT_STATUS(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
  EXPECT_STATUS(cudaMalloc(&fresh, 4), cudaErrorIllegalAddress);

  CHECK(cudaDeviceReset());
  writeToHost<<<1, 1>>>(values);
}
