// Memory that both the program and the simulator access directly, for pinned and managed allocations.
import { closeSync, ftruncateSync } from 'node:fs';
import koffi from 'koffi';
import { CudaError } from '../errors.js';

const [PROT_READ_WRITE, MAP_SHARED, MAP_FAILED] = [3, 1, -1];

const libc = koffi.load('libc.so.6');
const createMemoryFile = libc.func('int memfd_create(const char *name, unsigned int flags)');
const mapFile = libc.func(
  'intptr_t mmap(void *address, size_t bytes, int protection, int flags, int file, long offset)',
);
const unmapFile = libc.func('int munmap(intptr_t address, size_t bytes)');

const mappings = new FinalizationRegistry<readonly [address: number, bytes: number]>((mapping) =>
  unmapFile(...mapping),
);

/** An anonymous file of zeros. Disposal closes its descriptor, and `buffer` stays mapped until it is collected. */
export class SharedMemory implements Disposable {
  readonly descriptor = createMemoryFile('warpstep', 0) as number;
  readonly buffer: ArrayBuffer;

  constructor(bytes: number) {
    ftruncateSync(this.descriptor, bytes);
    const address = Number(mapFile(null, bytes, PROT_READ_WRITE, MAP_SHARED, this.descriptor, 0));
    if (address === MAP_FAILED) {
      closeSync(this.descriptor);
      throw new CudaError('cudaErrorMemoryAllocation', `The host cannot map ${bytes} bytes.`);
    }
    this.buffer = koffi.view(BigInt(address), bytes);
    mappings.register(this.buffer, [address, bytes]);
  }

  [Symbol.dispose](): void {
    closeSync(this.descriptor);
  }
}
