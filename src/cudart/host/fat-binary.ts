// Extracts PTX from the fat binaries that nvcc embeds in a program.
import { zstdDecompressSync } from 'node:zlib';
import { UnsupportedError } from '../errors.js';
import type { HostThread } from './host-thread.js';
import { decompressLz4 } from './lz4.js';

/** The wrapper has a magic number, a version, and two pointers. In version 2 the second lists the linked objects. */
const WRAPPER = { magic: 0x466243b1, bytes: 24, version: 4, data: 8, objects: 16 };
const LINKED_VERSION = 2;
const HEADER = { magic: 0xba55ed50, bytes: 16, headerBytes: 6, bodyBytes: 8 };
/** The offsets of the fields in the header of an entry. */
const ENTRY = {
  kind: 0,
  headerBytes: 4,
  payloadBytes: 8,
  compressedBytes: 16,
  target: 28,
  flags: 40,
  textBytes: 56,
};
const PTX_KIND = 1;
const [LZ4_FLAG, ZSTD_FLAG] = [0x2000, 0x8000];

export interface PtxImage {
  /** 90 for compute_90. */
  readonly target: number;
  readonly getText: () => string;
}

function decodePayload(header: Buffer, payload: Buffer): string {
  const flags = header.readUint32LE(ENTRY.flags);
  const compressed = payload.subarray(0, header.readUint32LE(ENTRY.compressedBytes));
  let text = payload;
  if (flags & ZSTD_FLAG) text = zstdDecompressSync(compressed);
  else if (flags & LZ4_FLAG) text = decompressLz4(compressed, header.readUint32LE(ENTRY.textBytes));
  return text.toString('utf8', 0, text.includes(0) ? text.indexOf(0) : text.length);
}

function assertMagicNumber(bytes: Buffer, expected: number): void {
  if (bytes.readUint32LE() !== expected)
    throw new UnsupportedError(
      `Its device code has an unknown format, 0x${bytes.readUint32LE().toString(16)}.`,
    );
}

async function readImages(thread: HostThread, address: number): Promise<PtxImage[]> {
  const header = await thread.readBytes(address, HEADER.bytes);
  assertMagicNumber(header, HEADER.magic);
  let rest = await thread.readBytes(
    address + header.readUint16LE(HEADER.headerBytes),
    Number(header.readBigUint64LE(HEADER.bodyBytes)),
  );
  const images: PtxImage[] = [];
  while (rest.length > 0) {
    const entry = rest;
    const start = entry.readUint32LE(ENTRY.headerBytes);
    const end = start + Number(entry.readBigUint64LE(ENTRY.payloadBytes));
    if (entry.readUint16LE(ENTRY.kind) === PTX_KIND)
      images.push({
        target: entry.readUint32LE(ENTRY.target),
        getText: () => decodePayload(entry, entry.subarray(start, end)),
      });
    rest = entry.subarray(end);
  }
  return images;
}

/** Returns the PTX images of each object file in the fat binary whose wrapper is at `address`. */
export async function readFatBinary(thread: HostThread, address: number): Promise<PtxImage[][]> {
  const wrapper = await thread.readBytes(address, WRAPPER.bytes);
  assertMagicNumber(wrapper, WRAPPER.magic);
  if (wrapper.readUint32LE(WRAPPER.version) !== LINKED_VERSION)
    return [await readImages(thread, Number(wrapper.readBigUint64LE(WRAPPER.data)))];
  const objects: PtxImage[][] = [];
  for (let next = Number(wrapper.readBigUint64LE(WRAPPER.objects)); ; next += 8) {
    const [data] = await thread.readPointers(next, 1);
    if (data === 0) return objects;
    objects.push(await readImages(thread, data));
  }
}
