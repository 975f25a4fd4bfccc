// Bytes, and strings stored as arrays of bytes.
import { grid, kernel, relaxed } from 'warpstep';
import type { CorpusCases } from './corpus-case.js';
import { createOffsets, fillWithIntegers } from './inputs.js';

const BASE64_ALPHABET = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';

const convertToUpperCase = kernel((text: Uint8Array, output: Uint8Array) => {
  for (const i of grid.range(text.length)) {
    const code = text[i];
    output[i] = code >= 97 && code <= 122 ? code - 32 : code;
  }
});

const applyXorKey = kernel((data: Uint8Array, key: Uint8Array, keyLength: number) => {
  for (const i of grid.range(data.length)) data[i] ^= key[i % keyLength];
});

const encodeBase64 = kernel((input: Uint8Array, output: Uint8Array) => {
  for (const i of grid.range(input.length / 3)) {
    const bits = (input[3 * i] << 16) | (input[3 * i + 1] << 8) | input[3 * i + 2];
    for (let j = 0; j < 4; j++) output[4 * i + j] = BASE64_ALPHABET.charCodeAt((bits >> (18 - 6 * j)) & 63);
  }
});

const markMatches = kernel(
  (text: Uint8Array, pattern: Uint8Array, isMatch: Uint8Array, patternLength: number) => {
    for (const i of grid.range(text.length - patternLength + 1)) {
      let j = 0;
      while (j < patternLength && text[i + j] === pattern[j]) j++;
      isMatch[i] = j === patternLength ? 1 : 0;
    }
  },
);

/** FNV-1a of each string. */
const hashStrings = kernel((text: Uint8Array, offsets: Int32Array, hashes: Uint32Array) => {
  for (const i of grid.range(hashes.length)) {
    let hash = 0x811c9dc5;
    for (const code of text.subarray(offsets[i], offsets[i + 1])) hash = Math.imul(hash ^ code, 0x01000193);
    hashes[i] = hash >>> 0;
  }
});

const countBytes = kernel((data: Uint8Array, counts: Uint32Array) => {
  for (const i of grid.range(data.length)) relaxed.add(counts, data[i], 1);
});

function createText(length: number, alphabetSize = 128): Uint8Array {
  return fillWithIntegers(new Uint8Array(length), alphabetSize, length);
}

export const BYTE_CASES: CorpusCases = {
  convertToUpperCase: {
    kernel: convertToUpperCase,
    createInput: (size) => ({ args: [createText(4 * size), new Uint8Array(4 * size)], count: 4 * size }),
  },
  applyXorKey: {
    kernel: applyXorKey,
    createInput: (size) => ({ args: [createText(4 * size), createText(13), 13], count: 4 * size }),
  },
  encodeBase64: {
    kernel: encodeBase64,
    createInput: (count) => ({ args: [createText(3 * count, 256), new Uint8Array(4 * count)], count }),
  },
  markMatches: {
    kernel: markMatches,
    createInput: (size) => ({
      args: [createText(size, 4), createText(4, 4), new Uint8Array(size), 4],
      count: size - 3,
    }),
  },
  hashStrings: {
    kernel: hashStrings,
    createInput(size) {
      const count = size / 4;
      const offsets = createOffsets(count, 12);
      return { args: [createText(offsets[count]), offsets, new Uint32Array(count)], count };
    },
  },
  countBytes: {
    kernel: countBytes,
    createInput: (count) => ({ args: [createText(count), new Uint32Array(256)], count }),
  },
};
