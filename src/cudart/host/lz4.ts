// Decodes the LZ4 block format: sequences of a token, literal bytes, and a match in the output so far.

const MIN_MATCH_BYTES = 4;
/** A length of this value in a token continues in further bytes, up to and including the first below 255. */
const CONTINUED_LENGTH = 15;

/** Returns the length whose first part is `nibble` and whose rest starts at `start` in `input`, and the index after it. */
function readLength(input: Buffer, start: number, nibble: number): [length: number, end: number] {
  if (nibble < CONTINUED_LENGTH) return [nibble, start];
  let last = start;
  while (input[last] === 255) last++;
  return [nibble + 255 * (last - start) + input[last], last + 1];
}

/** Decodes the block `input`, which holds `outputBytes` bytes. */
export function decompressLz4(input: Buffer, outputBytes: number): Buffer {
  const output = Buffer.alloc(outputBytes);
  for (let tokenIndex = 0, outputIndex = 0; tokenIndex < input.length;) {
    const [literalBytes, literalStart] = readLength(input, tokenIndex + 1, input[tokenIndex] >> 4);
    const literalEnd = literalStart + literalBytes;
    outputIndex += input.copy(output, outputIndex, literalStart, literalEnd);
    if (literalEnd >= input.length) break;
    const distance = input.readUint16LE(literalEnd);
    const [extraBytes, nextToken] = readLength(input, literalEnd + 2, input[tokenIndex] & 0xf);
    // A match may overlap its own output, so it is copied byte by byte.
    for (const end = outputIndex + MIN_MATCH_BYTES + extraBytes; outputIndex < end; outputIndex++)
      output[outputIndex] = output[outputIndex - distance];
    tokenIndex = nextToken;
  }
  return output;
}
