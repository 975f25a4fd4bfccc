// Message passing: one block publishes data to another through a flag.
import { assert, atomic, blockIdx, fence, kernel, relaxed } from 'warpstep';

export const createNoRelease = (fixed) =>
  kernel((data: Int32Array, flags: Int32Array, out: Int32Array) => {
    if (blockIdx.x === 0) {
      data[0] = 42; // @noRelease
      (fixed ? atomic : relaxed).store(flags, 0, 1);
    } else {
      while (atomic.load(flags, 0) === 0);
      out[0] = data[0]; // @noRelease
    }
  });

export const createNoAcquire = (fixed) =>
  kernel((data: Int32Array, flags: Int32Array, out: Int32Array) => {
    if (blockIdx.x === 0) {
      data[0] = 42; // @noAcquire
      atomic.store(flags, 0, 1);
    } else {
      while ((fixed ? atomic : relaxed).load(flags, 0) === 0);
      out[0] = data[0]; // @noAcquire
    }
  });

export const createWriterFenceOnly = (fixed) =>
  kernel((data: Int32Array, flags: Int32Array, out: Int32Array) => {
    if (blockIdx.x === 0) {
      data[0] = 42; // @writerFenceOnly
      fence();
      relaxed.store(flags, 0, 1);
    } else {
      while (relaxed.load(flags, 0) === 0);
      if (fixed) fence();
      out[0] = data[0]; // @writerFenceOnly
    }
  });

export const createReaderFenceOnly = (fixed) =>
  kernel((data: Int32Array, flags: Int32Array, out: Int32Array) => {
    if (blockIdx.x === 0) {
      data[0] = 42; // @readerFenceOnly
      if (fixed) fence();
      relaxed.store(flags, 0, 1);
    } else {
      while (relaxed.load(flags, 0) === 0);
      fence();
      out[0] = data[0]; // @readerFenceOnly
    }
  });

export const createFenceAfterFlag = (fixed) =>
  kernel((data: Int32Array, flags: Int32Array, out: Int32Array) => {
    if (blockIdx.x === 0) {
      data[0] = 42; // @fenceAfterFlag
      if (fixed) fence();
      relaxed.store(flags, 0, 1);
      if (!fixed) fence();
    } else {
      while (atomic.load(flags, 0) === 0);
      out[0] = data[0]; // @fenceAfterFlag
    }
  });

export const createBlockScopeRelease = (fixed) =>
  kernel((data: Int32Array, flags: Int32Array, out: Int32Array) => {
    if (blockIdx.x === 0) {
      data[0] = 42; // @blockScopeRelease
      fence(fixed ? 'device' : 'block');
      relaxed.store(flags, 0, 1);
    } else {
      while (atomic.load(flags, 0) === 0);
      out[0] = data[0]; // @blockScopeRelease
    }
  });

export const createBlockScopeAcquire = (fixed) =>
  kernel((data: Int32Array, flags: Int32Array, out: Int32Array) => {
    if (blockIdx.x === 0) {
      data[0] = 42; // @blockScopeAcquire
      atomic.store(flags, 0, 1);
    } else {
      while (relaxed.load(flags, 0) === 0);
      fence(fixed ? 'device' : 'block');
      out[0] = data[0]; // @blockScopeAcquire
    }
  });

export const createBlockScopeFlag = (fixed) =>
  kernel((_data: Int32Array, flags: Int32Array, out: Int32Array) => {
    if (blockIdx.x === 0) {
      atomic.store(flags, 0, 42, fixed ? 'device' : 'block'); // @blockScopeFlag
    } else {
      while (out[0] === 0) out[0] = atomic.load(flags, 0); // @blockScopeFlag
    }
  });

export const createReleaseSequence = (fixed) =>
  kernel((data: Int32Array, flags: Int32Array, out: Int32Array) => {
    if (blockIdx.x === 0) {
      data[0] = 42; // @releaseSequence
      atomic.store(flags, 0, 1);
    } else if (blockIdx.x === 1) {
      while (relaxed.load(flags, 0) !== 1);
      if (fixed) relaxed.add(flags, 0, 1);
      else relaxed.store(flags, 0, 2);
    } else {
      while (relaxed.load(flags, 0) !== 2);
      atomic.load(flags, 0);
      out[0] = data[0]; // @releaseSequence
    }
  });

export const createTransitiveMessage = (fixed) =>
  kernel((data: Int32Array, flags: Int32Array, out: Int32Array) => {
    if (blockIdx.x === 0) {
      data[0] = 42; // @transitiveMessage
      atomic.store(flags, 0, 1);
    } else if (blockIdx.x === 1) {
      while (atomic.load(flags, 0) === 0);
      (fixed ? atomic : relaxed).store(flags, 1, 1);
    } else {
      while (atomic.load(flags, 1) === 0);
      out[0] = data[0]; // @transitiveMessage
    }
  });

export const createStaleMessage = (fixed) =>
  kernel((data: Int32Array, flags: Int32Array, out: Int32Array) => {
    if (blockIdx.x === 0) {
      relaxed.store(data, 0, 42);
      if (fixed) fence();
      relaxed.store(flags, 0, 1);
    } else {
      while (relaxed.load(flags, 0) === 0);
      if (fixed) fence();
      out[0] = relaxed.load(data, 0);
      assert(out[0] === 42, 'the message is stale'); // @staleMessage
    }
  });

export const createStoreBuffering = (fixed) =>
  kernel((data: Int32Array, flags: Int32Array, out: Int32Array) => {
    atomic.store(data, blockIdx.x, 1);
    if (fixed) fence();
    const saw = atomic.load(data, 1 - blockIdx.x);
    const other = relaxed.exchange(flags, 0, 1 + saw);
    if (other === 0) return;
    assert(saw === 1 || other === 2, 'neither saw the other'); // @storeBuffering
    out[0] = 42;
  });
