// Recognizes the files that an earlier `warpstep build` wrote to an output directory.
import { createHash } from 'node:crypto';
import { closeSync, openSync, readdirSync, readFileSync, readSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { isFile, isInsideDirectory } from '../files.js';
import { parseJsonObject, type OutputFile } from '../output-files.js';

/** In the output directory. It maps the path of each script and copied file to a hash of its content. */
const RECORD_FILE = '.warpstep-build.json';
/** How long after its last script a version 1 build may still have been copying files. */
const MAX_COPY_DELAY_MS = 60_000;
const CHUNK_BYTES = 2 ** 20;

/** Returns the last line of the script `path`, which names its source map. */
export function getSourceMapComment(path: string): string {
  return `//# sourceMappingURL=${encodeURIComponent(basename(path))}.map\n`;
}

/** Returns the source of the map at `path` if a build wrote it. Those of tsc have `file`, and esbuild indents its own. */
function findMappedSource(path: string): string | undefined {
  const text = isFile(path) ? readFileSync(path, 'utf8') : '';
  const { sources, sourcesContent, file } = parseJsonObject(text);
  const isGenerated =
    text.startsWith('{"version":3,') &&
    Array.isArray(sources) &&
    sources.length === 1 &&
    sourcesContent &&
    !file;
  return isGenerated ? resolve(dirname(path), decodeURIComponent(String(sources[0]))) : undefined;
}

export function isGeneratedMap(path: string): boolean {
  return findMappedSource(path) !== undefined;
}

function isGeneratedScript(path: string): boolean {
  return isGeneratedMap(`${path}.map`) && readFileSync(path, 'utf8').endsWith(getSourceMapComment(path));
}

/** Reads in chunks, since a data file may be larger than a buffer can be. */
function hashFile(path: string): string {
  const hash = createHash('sha256');
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  const descriptor = openSync(path, 'r');
  try {
    for (let length; (length = readSync(descriptor, chunk)) > 0;) hash.update(chunk.subarray(0, length));
  } finally {
    closeSync(descriptor);
  }
  return hash.digest('hex');
}

/** What the builds into one directory have written. A source map identifies itself, and so does a script beside one. */
export class BuildRecord {
  readonly #sourceDirectory: string;
  readonly #outputDirectory: string;
  readonly #path: string;
  /** Undefined if there is no record: the directory is new, or version 1 wrote it. */
  readonly #previousHashes: Map<string, unknown> | undefined;
  readonly #hashes = new Map<string, string>();
  #version1BuildTimeMs: number | undefined;

  constructor(sourceDirectory: string, outputDirectory: string) {
    this.#sourceDirectory = sourceDirectory;
    this.#outputDirectory = outputDirectory;
    this.#path = join(outputDirectory, RECORD_FILE);
    if (isFile(this.#path)) this.#previousHashes = new Map(Object.entries(readHashes(this.#path) ?? {}));
  }

  /** Returns the output that copies `input` to `path`, and records it. */
  addCopy(input: string, path: string): OutputFile {
    const isRecorded = this.#addHash(path, hashFile(input));
    return {
      path,
      content: { copyFrom: input },
      isGenerated: () => isRecorded() || this.#isVersion1Copy(path),
    };
  }

  /** Returns the output that writes the script `content` to `path`, and records it. */
  addScript(content: string, path: string): OutputFile {
    const isRecorded = this.#addHash(path, createHash('sha256').update(content).digest('hex'));
    return { path, content, isGenerated: () => isRecorded() || isGeneratedScript(path) };
  }

  /** Returns a test of whether the file at `path` has this `hash`, or the one that the last build recorded. */
  #addHash(path: string, hash: string): () => boolean {
    const name = relative(this.#outputDirectory, path).replaceAll(sep, '/');
    this.#hashes.set(name, hash);
    return () => [hash, this.#previousHashes?.get(name)].includes(hashFile(path));
  }

  /** Returns the record itself. It keeps earlier entries, since a build deletes nothing. */
  toOutputFile(): OutputFile {
    const hashes = Object.fromEntries([...(this.#previousHashes ?? []), ...this.#hashes]);
    return {
      path: this.#path,
      content: `${JSON.stringify({ hashes }, undefined, 2)}\n`,
      isGenerated: (path) => readHashes(path) !== undefined,
    };
  }

  /** Version 1 kept no record. A file counts as its copy if it is no newer than the scripts built from these sources. */
  #isVersion1Copy(path: string): boolean {
    if (this.#previousHashes) return false;
    this.#version1BuildTimeMs ??= readdirSync(this.#outputDirectory, { recursive: true, encoding: 'utf8' })
      .map((name) => join(this.#outputDirectory, name))
      .filter(
        (map) =>
          map.endsWith('.map') && isInsideDirectory(this.#sourceDirectory, findMappedSource(map) ?? ''),
      )
      .reduce((latest, map) => Math.max(latest, statSync(map).mtimeMs), -Infinity);
    return statSync(path).mtimeMs <= this.#version1BuildTimeMs + MAX_COPY_DELAY_MS;
  }
}

function readHashes(path: string): object | undefined {
  return parseJsonObject(readFileSync(path, 'utf8')).hashes as object | undefined;
}
