// Finds the lines of the program's own source that made a call, with the addr2line that comes with its compiler.
import { spawnSync } from 'node:child_process';
import { closeSync, openSync, readFileSync, readSync } from 'node:fs';
import type { CallFrame } from '../../abi/manifest.js';
import { isToolkitHeader } from '../../internal.js';

/** The value of `e_type` in an executable that is loaded at its linked addresses, and that field's offset. */
const [FIXED_EXECUTABLE, ELF_TYPE_OFFSET] = [2, 16];
const SYSTEM_LIBRARY = /\/lib(?:cudart|c|stdc\+\+|gomp|pthread|[alt]san)[.-][^/]*$|\/ld-[^/]*$/;
const SYSTEM_SOURCE = /^\/usr\/(?:lib|include)\/|\/tmpxft_|\.stub\.c$/;
const LIBRARY_FUNCTION = /^(?:\S+ )?(?:thrust::|cub::|cuda|std::|_start$)/;
const MAX_REPORTED_FRAMES = 4;

interface Mapping {
  readonly start: number;
  readonly end: number;
  readonly path: string;
}

/** Returns the files that a process has mapped, which are none once it has ended. */
function readMappings(processId: number): Mapping[] {
  try {
    const lines = readFileSync(`/proc/${processId}/maps`, 'utf8').matchAll(
      /^(\w+)-(\w+)[^/\n]*(\/.*)(?<! \(deleted\))$/gm,
    );
    return [...lines].map(([, start, end, path]) => ({
      start: parseInt(start, 16),
      end: parseInt(end, 16),
      path,
    }));
  } catch {
    return [];
  }
}

function isLoadedAtFixedAddress(path: string): boolean {
  const [descriptor, header] = [openSync(path, 'r'), Buffer.alloc(ELF_TYPE_OFFSET + 2)];
  readSync(descriptor, header);
  closeSync(descriptor);
  return header.readUint16LE(ELF_TYPE_OFFSET) === FIXED_EXECUTABLE;
}

/** Returns the frames at each of `offsets` in the binary `path`. Without debug information, a frame has line 0. */
function lookUpFrames(path: string, offsets: readonly number[]): CallFrame[][] {
  const addresses = offsets.map((offset) => `0x${offset.toString(16)}`);
  const { stdout } = spawnSync('addr2line', ['-aCfie', path, ...addresses], {
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  const records = stdout.split(/^0x[\da-f]+\n/m).slice(1);
  return addresses.map((address, index) =>
    [...(records[index] ?? '').matchAll(/^(.*)\n(.*):(\d+|\?).*\n/gm)].map(([, signature, file, line]) => ({
      function: signature.replace(/(?<=[\w>])\(.*/, ''),
      ...(Number(line) > 0
        ? { file, line: Number(line), column: 1 }
        : { file: `${path}+${address}`, line: 0, column: 0 }),
    })),
  );
}

function isUserFrame({ function: name, file, line }: CallFrame): boolean {
  return line === 0 ? !LIBRARY_FUNCTION.test(name) : !SYSTEM_SOURCE.test(file) && !isToolkitHeader(file);
}

export class Symbolizer {
  readonly #processId: number;
  readonly #framesByAddress = new Map<number, readonly CallFrame[]>();

  constructor(processId: number) {
    this.#processId = processId;
  }

  /** Returns the innermost frames of the program's own code among `returnAddresses`, which are innermost first. */
  findUserFrames(returnAddresses: readonly number[]): CallFrame[] {
    const newAddresses = returnAddresses.filter((address) => !this.#framesByAddress.has(address));
    if (newAddresses.length > 0) this.#resolveAddresses(newAddresses);
    const frames = returnAddresses.flatMap((address) => this.#framesByAddress.get(address)!);
    return frames.filter(isUserFrame).slice(0, MAX_REPORTED_FRAMES);
  }

  #resolveAddresses(addresses: readonly number[]): void {
    const mappings = readMappings(this.#processId);
    const findPath = (address: number): string | undefined =>
      mappings.find(({ start, end }) => start <= address && address < end)?.path;
    for (const [path, group] of Map.groupBy(addresses, findPath)) {
      let frames: CallFrame[][] = [];
      if (path !== undefined && !SYSTEM_LIBRARY.test(path)) {
        const base = isLoadedAtFixedAddress(path) ? 0 : mappings.find((each) => each.path === path)!.start;
        // A return address is that of the instruction after the call.
        frames = lookUpFrames(
          path,
          group.map((address) => address - base - 1),
        );
      }
      group.forEach((address, index) => this.#framesByAddress.set(address, frames[index] ?? []));
    }
  }
}
