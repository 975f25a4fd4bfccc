// Summarizes a launch's shadow memory as the ranges that it read and wrote, for checks that span launches.
import type { AccessedRange } from '../../abi/backend.js';
import { locateInstruction } from '../machine/kernel-info.js';
import type { Launch } from '../machine/launch.js';
import { INFO, NEXT, SITE_SHIFT, THREAD, type AccessRecords } from '../memory-model/access-records.js';
import type { AccessSite } from '../memory-model/access-site.js';
import { READS, WRITES, type SegmentShadow } from '../memory-model/shadow-memory.js';

/** Returns the reads and then the writes of each of `shadows`, in address order. `records` refer to `sites`. */
export function listAccessedRanges(
  { kernel, threadsPerBlock }: Launch,
  shadows: Iterable<SegmentShadow>,
  records: AccessRecords,
  sites: readonly AccessSite[],
): AccessedRange[] {
  const locations = sites.map(({ instruction }) => locateInstruction(kernel, instruction));
  const getSiteIndex = (record: number): number => records.readField(record, INFO) >>> SITE_SHIFT;
  /** Returns the newest weak record of `list`, or its oldest record if all are strong. */
  function selectRecord(list: number): number {
    let record = list;
    while (sites[getSiteIndex(record)].isStrong && records.readField(record, NEXT) !== 0)
      record = records.readField(record, NEXT);
    return record;
  }

  const ranges: AccessedRange[] = [];
  function addRanges({ pages }: SegmentShadow, listKind: number): void {
    let range: (AccessedRange & { bytes: number }) | undefined;
    for (const { lists, shift, address: pageAddress } of pages.filter((page) => page !== undefined)) {
      for (let cell = 0; 2 * cell < lists.length; cell++) {
        if (lists[2 * cell + listKind] === 0) continue;
        const record = selectRecord(lists[2 * cell + listKind]);
        const siteIndex = getSiteIndex(record);
        const { position, ptxLine } = locations[siteIndex];
        const isAtomic = sites[siteIndex].isStrong;
        const address = pageAddress + (cell << shift);
        const isSameLine = position
          ? position.line === range?.position?.line && position.file === range.position.file
          : ptxLine === range?.ptxLine;
        if (range && isSameLine && isAtomic === range.isAtomic && address === range.address + range.bytes) {
          range.bytes += 1 << shift;
          continue;
        }
        const rank = records.readField(record, THREAD);
        const [block, thread] = [Math.floor(rank / threadsPerBlock), rank % threadsPerBlock];
        const isWrite = listKind === WRITES;
        range = { address, bytes: 1 << shift, isWrite, isAtomic, position, ptxLine, block, thread };
        ranges.push(range);
      }
    }
  }
  for (const shadow of shadows) for (const listKind of [READS, WRITES]) addRanges(shadow, listKind);
  return ranges;
}
