// Code shared by the stencil examples: their arguments, and a field as a PNG file.
import { writeFile } from 'node:fs/promises';
import { PNG } from 'pngjs';
import { getErrorMessage, InputError } from '../input-error.js';

const MIN_SIDE = 8;
const MAX_SIDE = 8192;

/** Parses `[file.png] [n]` for the example `name`, where `n` is the side of the field. */
export function parseImageArguments(
  name: string,
  args: readonly string[],
  defaultSide: number,
): { path: string; n: number } {
  const [path = `${name}.png`, nText = String(defaultSide)] = args;
  if (args.length > 2 || !/\.png$/i.test(path))
    throw new InputError(`usage: warpstep run examples/${name}.ts [file.png] [n]`);
  const n = Number(nText);
  if (!Number.isInteger(n) || n < MIN_SIDE || n > MAX_SIDE)
    throw new InputError(`n must be an integer from ${MIN_SIDE} to ${MAX_SIDE}, not "${nText}"`);
  return { path, n };
}

/** Writes the `n` x `n` `field` to `path`, from black at 0 through red and yellow to white at `maxValue`. */
export async function writeFieldImage(
  path: string,
  field: Float64Array,
  n: number,
  maxValue: number,
): Promise<void> {
  const image = new PNG({ width: n, height: n });
  const pixels = new Uint8ClampedArray(image.data.buffer, image.data.byteOffset, image.data.length).fill(255);
  field.forEach((value, index) => {
    for (let channel = 0; channel < 3; channel++)
      pixels[4 * index + channel] = 255 * ((3 * value) / maxValue - channel);
  });
  await writeFile(path, PNG.sync.write(image)).catch((error: unknown) => {
    throw new InputError(`cannot write ${path}: ${getErrorMessage(error)}`);
  });
}
