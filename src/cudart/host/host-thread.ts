// One thread of the checked program, which executes commands while it waits for the result of a call.
import type { Socket } from 'node:net';
import { COMMAND_WORDS, COMMANDS } from '../glue/protocol.js';

const WORD_BYTES = 8;

interface PendingRead {
  readonly target: Buffer;
  filledBytes: number;
  readonly resolve: (bytes: Buffer) => void;
}

/** Commands execute in the order of the method calls, so a caller need await only the replies that it uses. */
export class HostThread {
  readonly #socket: Socket;
  readonly #pendingReads: PendingRead[] = [];
  readonly #receivedChunks: Buffer[] = [];

  constructor(socket: Socket) {
    this.#socket = socket;
    // The end of the process is detected by the closing of its first connection.
    socket.on('error', () => {});
    socket.on('data', (chunk: Buffer) => {
      this.#receivedChunks.push(chunk);
      this.#completeReads();
    });
  }

  /** Never resolves if the thread ends first. */
  async receiveWords(count: number): Promise<BigUint64Array> {
    return new BigUint64Array((await this.#receiveBytes(count * WORD_BYTES)).buffer);
  }

  returnValue(value: number): void {
    this.#sendCommand('RETURN', [value]);
  }

  readBytes(address: number, bytes: number): Promise<Buffer> {
    this.#sendCommand('READ', [address, bytes]);
    return this.#receiveBytes(bytes);
  }

  async readPointers(address: number, count: number): Promise<number[]> {
    this.#sendCommand('READ', [address, count * WORD_BYTES]);
    return Array.from(await this.receiveWords(count), Number);
  }

  async readString(address: number): Promise<string> {
    return (await this.readBytes(address, await this.#requestWord('MEASURE_STRING', [address]))).toString();
  }

  /** `data` must not change until a later reply has arrived. */
  writeBytes(address: number, data: ArrayBufferView): void {
    this.#sendCommand('WRITE', [address, data.byteLength], data);
  }

  /** Copies `data` to memory that is never freed, and returns its address. */
  async allocateCopy(data: ArrayBufferView): Promise<number> {
    const address = await this.#requestWord('ALLOCATE', [data.byteLength]);
    this.writeBytes(address, data);
    return address;
  }

  /** Maps `bytes` bytes of this process's open file `descriptor` at `address`. Returns 0 or an error number. */
  mapFile(address: number, bytes: number, descriptor: number): Promise<number> {
    return this.#requestWord('MAP', [address, bytes, process.pid, descriptor]);
  }

  unmapMemory(address: number, bytes: number): void {
    this.#sendCommand('UNMAP', [address, bytes]);
  }

  async invokeFunction(address: number, args: readonly (number | bigint)[]): Promise<void> {
    await this.#requestWord('INVOKE', [address, ...args]);
  }

  startCallbackThread(): void {
    this.#sendCommand('START_THREAD', []);
  }

  printBytes(text: Uint8Array): void {
    this.#sendCommand('PRINT', [text.length], text);
  }

  async #requestWord(
    command: keyof typeof COMMANDS,
    operands: readonly (number | bigint)[],
  ): Promise<number> {
    this.#sendCommand(command, operands);
    return Number((await this.receiveWords(1))[0]);
  }

  #sendCommand(
    command: keyof typeof COMMANDS,
    operands: readonly (number | bigint)[],
    payload?: ArrayBufferView,
  ): void {
    const socket = this.#socket;
    const words = new BigUint64Array(COMMAND_WORDS);
    words.set([COMMANDS[command], ...operands].map(BigInt));
    // The commands of one turn go in one system call.
    socket.cork();
    process.nextTick(() => socket.uncork());
    socket.write(new Uint8Array(words.buffer));
    if (payload) socket.write(new Uint8Array(payload.buffer, payload.byteOffset, payload.byteLength));
  }

  #receiveBytes(bytes: number): Promise<Buffer> {
    const { promise, resolve } = Promise.withResolvers<Buffer>();
    this.#pendingReads.push({ target: Buffer.allocUnsafeSlow(bytes), filledBytes: 0, resolve });
    this.#completeReads();
    return promise;
  }

  #completeReads(): void {
    const chunks = this.#receivedChunks;
    for (let read = this.#pendingReads[0]; read; read = this.#pendingReads[0]) {
      if (read.filledBytes === read.target.length) {
        this.#pendingReads.shift();
        read.resolve(read.target);
        continue;
      }
      const chunk = chunks.shift();
      if (!chunk) return;
      const copiedBytes = chunk.copy(read.target, read.filledBytes);
      read.filledBytes += copiedBytes;
      if (copiedBytes < chunk.length) chunks.unshift(chunk.subarray(copiedBytes));
    }
  }
}
