// Message passing: one block publishes data to another through a flag.

KERNEL(noRelease) {
  if (blockIdx.x == 0) {
    data[0] = 42; // @noRelease
    Atomic(flags[0]).store(1, fixed ? release : relaxed);
  } else {
    while (Atomic(flags[0]).load(acquire) == 0);
    out[0] = data[0]; // @noRelease
  }
}

KERNEL(noAcquire) {
  if (blockIdx.x == 0) {
    data[0] = 42; // @noAcquire
    Atomic(flags[0]).store(1, release);
  } else {
    while (Atomic(flags[0]).load(fixed ? acquire : relaxed) == 0);
    out[0] = data[0]; // @noAcquire
  }
}

KERNEL(writerFenceOnly) {
  if (blockIdx.x == 0) {
    data[0] = 42; // @writerFenceOnly
    __threadfence();
    atomicExch(flags, 1);
  } else {
    while (atomicAdd(flags, 0) == 0);
    if (fixed) __threadfence();
    out[0] = data[0]; // @writerFenceOnly
  }
}

KERNEL(readerFenceOnly) {
  if (blockIdx.x == 0) {
    data[0] = 42; // @readerFenceOnly
    if (fixed) __threadfence();
    *(volatile int *)flags = 1;
  } else {
    while (*(volatile int *)flags == 0);
    __threadfence();
    out[0] = data[0]; // @readerFenceOnly
  }
}

KERNEL(fenceAfterFlag) {
  if (blockIdx.x == 0) {
    data[0] = 42; // @fenceAfterFlag
    if (fixed) __threadfence();
    atomicExch(flags, 1);
    if (!fixed) __threadfence();
  } else {
    while (Atomic(flags[0]).load(acquire) == 0);
    out[0] = data[0]; // @fenceAfterFlag
  }
}

KERNEL(volatileFlag) {
  if (blockIdx.x == 0) {
    data[0] = 42; // @volatileFlag
    if (fixed) __threadfence();
    *(volatile int *)flags = 1;
  } else {
    while (*(volatile int *)flags == 0);
    if (fixed) __threadfence();
    out[0] = data[0]; // @volatileFlag
  }
}

KERNEL(blockScopeRelease) {
  if (blockIdx.x == 0) {
    data[0] = 42; // @blockScopeRelease
    fixed ? __threadfence() : __threadfence_block();
    *(volatile int *)flags = 1;
  } else {
    while (Atomic(flags[0]).load(acquire) == 0);
    out[0] = data[0]; // @blockScopeRelease
  }
}

KERNEL(blockScopeAcquire) {
  if (blockIdx.x == 0) {
    data[0] = 42; // @blockScopeAcquire
    Atomic(flags[0]).store(1, release);
  } else {
    while (*(volatile int *)flags == 0);
    fixed ? __threadfence() : __threadfence_block();
    out[0] = data[0]; // @blockScopeAcquire
  }
}

KERNEL(blockScopeFlag) {
  constexpr auto scope = fixed ? cuda::thread_scope_device : cuda::thread_scope_block;
  if (blockIdx.x == 0) {
    cuda::atomic_ref<int, scope>(flags[0]).store(42, release); // @blockScopeFlag
  } else {
    while ((out[0] = Atomic(flags[0]).load(acquire)) == 0); // @blockScopeFlag
  }
}

KERNEL(releaseSequence) {
  Atomic flag(flags[0]);
  if (blockIdx.x == 0) {
    data[0] = 42; // @releaseSequence
    flag.store(1, release);
  } else if (blockIdx.x == 1) {
    while (flag.load(relaxed) != 1);
    if (fixed) flag.fetch_add(1, relaxed);
    else flag.store(2, relaxed);
  } else {
    while (flag.load(relaxed) != 2);
    flag.load(acquire);
    out[0] = data[0]; // @releaseSequence
  }
}

KERNEL(transitiveMessage) {
  if (blockIdx.x == 0) {
    data[0] = 42; // @transitiveMessage
    Atomic(flags[0]).store(1, release);
  } else if (blockIdx.x == 1) {
    while (Atomic(flags[0]).load(acquire) == 0);
    Atomic(flags[1]).store(1, fixed ? release : relaxed);
  } else {
    while (Atomic(flags[1]).load(acquire) == 0);
    out[0] = data[0]; // @transitiveMessage
  }
}

KERNEL(staleMessage) {
  Atomic message(*data), flag(*flags);
  if (blockIdx.x == 0) {
    message.store(42, relaxed);
    if (fixed) __threadfence();
    flag.store(1, relaxed);
  } else {
    while (flag.load(relaxed) == 0);
    if (fixed) __threadfence();
    out[0] = message.load(relaxed);
    assert(out[0] == 42 && "the message is stale"); // @staleMessage
  }
}

KERNEL(storeBuffering) {
  Atomic(data[blockIdx.x]).store(1, fixed ? sequential : release);
  int saw = Atomic(data[1 - blockIdx.x]).load(fixed ? sequential : acquire);
  int other = atomicExch(flags, 1 + saw);
  if (other == 0) return;
  assert((saw == 1 || other == 2) && "neither saw the other"); // @storeBuffering
  out[0] = 42;
}
