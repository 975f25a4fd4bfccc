// Merges PTX modules for ptxas.test.ts, because ptxas takes longer to start than to assemble a small kernel.
import { hash } from 'node:crypto';

export interface PtxModule {
  readonly path: string;
  readonly text: string;
}

const MAX_BATCH_LENGTH = 200_000;
const ENTRY_NAME = /(?<=^\.visible \.entry )warpstep_\w+/m;
const FILE_INDEX = /(?<=^ *\.(?:file|loc) )\d+/gm;
/** Matches the header of a module with no module-scope variable or function, whose name could clash in a batch. */
const MERGEABLE_HEADER =
  /^\.version .*\n\.target .*\n\.address_size 64\n(?=(?:\.file .*\n|\n)*\.visible \.entry warpstep_)/;

/** Returns the same digest for modules that differ only in their `.loc` lines, source paths and entry name. */
export function hashModuleCode({ text }: PtxModule): string {
  return hash(
    'sha256',
    text.replaceAll(/^ *\.(?:file \d+ "[\w/.-]*"|loc [\d ]+)\n/gm, '').replace(ENTRY_NAME, ''),
  );
}

/** Partitions `modules`. Those in a batch have the same header, so each keeps its own PTX version and target. */
export function createBatches(modules: PtxModule[]): PtxModule[][] {
  const batches: PtxModule[][] = [];
  const groups = Map.groupBy(modules, ({ path, text }) => MERGEABLE_HEADER.exec(text)?.[0] ?? path);
  for (const group of groups.values()) {
    let batchLength = Infinity;
    for (const module of group) {
      if (batchLength > MAX_BATCH_LENGTH) {
        batches.push([]);
        batchLength = 0;
      }
      batches.at(-1).push(module);
      batchLength += module.text.length;
    }
  }
  return batches;
}

/** Returns one module with every kernel of `batch`, each with a unique entry name and unique file indices. */
export function mergeModules(batch: PtxModule[]): string {
  const bodies = batch.map(({ text }, index) =>
    text
      .replace(MERGEABLE_HEADER, '')
      .replace(ENTRY_NAME, `$&_${index}`)
      .replaceAll(FILE_INDEX, (fileIndex) => String(Number(fileIndex) * batch.length + index)),
  );
  return MERGEABLE_HEADER.exec(batch[0].text)[0] + bodies.join('\n');
}
