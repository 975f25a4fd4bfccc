// `volatile` in place of a fence or a warp sync.

KERNEL(volatileMessage) {
  volatile int *message = data, *flag = flags;
  if (blockIdx.x == 0) {
    *message = 42; // @volatileMessage
    if (fixed) __threadfence();
    *flag = 1;
  } else {
    while (*flag == 0);
    if (fixed) __threadfence();
    int value = *message; // @volatileMessage
    assert(value == 42);
    out[0] = value;
  }
}

KERNEL(volatileCommand) {
  volatile int *command = data, *flag = flags;
  if (blockIdx.x == 0) {
    *command = 7; // @volatileCommand
    __threadfence();
    *flag = 1;
  } else {
    while (*flag == 0);
    if (fixed) __threadfence();
    if (*command == 7) atomicAdd(out, 42); // @volatileCommand
  }
}

KERNEL(volatileUnderLock) {
  volatile int *total = out;
  while (atomicExch(flags, 1) == 1);
  if (fixed) __threadfence();
  else __threadfence_block();
  *total += blockIdx.x + 1; // @volatileUnderLock
  if (fixed) __threadfence();
  else __threadfence_block();
  *(volatile int *)flags = 0;
}

KERNEL(volatileWarpMaximum) {
  __shared__ volatile int tile[32];
  tile[threadIdx.x] = (threadIdx.x * 7) % 32;
  __syncwarp();
#pragma unroll 1
  for (int offset = 16; offset > 0; offset /= 2) {
    if (threadIdx.x < offset) {
      int other = tile[threadIdx.x + offset]; // @volatileWarpMaximum
      if (other > tile[threadIdx.x]) tile[threadIdx.x] = other; // @volatileWarpMaximum
    }
    if (fixed) __syncwarp();
  }
  if (threadIdx.x == 0) out[0] = tile[0];
}

// The reader may still be reading when it is told to acknowledge.
KERNEL(volatileOverwrite) {
  volatile int *slot = data, *flag = flags;
  if (blockIdx.x == 0) {
    out[0] = *slot + 42; // @volatileOverwrite
    if (fixed) __threadfence();
    *flag = 1;
  } else {
    while (*flag == 0);
    __threadfence();
    *slot = 5; // @volatileOverwrite
  }
}
