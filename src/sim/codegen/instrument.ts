// Generates the code that reports accesses and fences to the `Instrumentation` and to the scheduler.
import { createAccessSite, createFenceSite } from '../analysis/access-sites.js';
import { isAbortFlagLoad } from '../analysis/hints.js';
import { isLoad } from '../analysis/instruction-kinds.js';
import type { Instrumentation } from '../detectors/instrumentation.js';
import { LOCAL_WINDOW } from '../machine/memory.js';
import type { AccessSite } from '../memory-model/access-site.js';
import { getMarkShift, SITE_UNIT, THREAD_UNIT } from '../memory-model/read-filter.js';
import { WORD_BYTES } from '../memory-model/sync-variable.js';
import type { MemoryOperand } from './addressing.js';
import type { LaneCode } from './lane-code.js';
import type { Operands } from './operands.js';
import { toBits } from './values.js';

/** Returns expressions for the `Instrumentation`, and for the block and thread arguments of its methods. */
function hoistReceiver(code: LaneCode): { instrumentation: string; block: string; thread: string } {
  const block = code.hoistExpression('warp.block.observer');
  return {
    block,
    instrumentation: code.hoistExpression(`${block}.instrumentation`),
    thread: `${block}, ${code.hoistExpression('warp.firstThread')} + lane`,
  };
}

/** Reports the lane's queued reads, so that they precede the access or the fence that is reported next. */
function emitQueueFlush(code: LaneCode): void {
  if (code.laneEpilogue) code.emitStatement(code.laneEpilogue);
}

/** Registers `site`, and returns the call of `method` for its access to `target`. */
function formatRecordCall(
  code: LaneCode,
  method: keyof Instrumentation,
  site: AccessSite,
  target: MemoryOperand,
  ...extraArguments: string[]
): string {
  code.sites!.accesses.push(site);
  const { instrumentation, thread } = hoistReceiver(code);
  emitQueueFlush(code);
  const siteReference = code.hoistExpression(`sites.accesses[${site.index}]`);
  return `${instrumentation}.${method}(${[thread, siteReference, target.segment, target.offset, ...extraArguments].join(', ')})`;
}

/** Returns the parts of the load from `source` that the race detector checks: those whose values are used. */
function listCheckedParts(
  { code, instruction }: Operands,
  source: MemoryOperand,
  elementBytes: number,
): MemoryOperand[] {
  const flow = code.sites?.flow;
  const [result] = instruction.operands;
  if (!flow) return [];
  const elements = isLoad(instruction) && result.kind === 'vector' ? result.items : [];
  if (!elements.some((element) => flow.isDropped(instruction, element))) return [source];
  return elements.flatMap((element, index) =>
    flow.isDropped(instruction, element)
      ? []
      : { ...source, offset: `${source.offset} + ${index * elementBytes}`, bytes: elementBytes },
  );
}

/** Registers `site`, and returns the statement that queues its read of shared memory unless the filter has marked it. */
function formatQueuedRead(code: LaneCode, site: AccessSite, { offset }: MemoryOperand): string {
  code.sites!.accesses.push(site);
  const { instrumentation, block } = hoistReceiver(code);
  code.laneEpilogue = `if (READ_QUEUE_LENGTH[0] !== 0) ${instrumentation}.recordQueuedReads(${block});`;
  const marks = code.hoistExpression(`${block}.readFilter.marks`);
  const mark = code.hoistExpression(`${block}.readFilter.phase + ${site.bytes}`);
  const read = `(${code.hoistExpression('warp.firstThread')} + lane) * ${THREAD_UNIT} + ${offset} + ${site.index * SITE_UNIT}`;
  return `if (${marks}[${offset} >> ${getMarkShift(site.bytes)}] !== ${mark}) READ_QUEUE[READ_QUEUE_LENGTH[0]++] = ${read};`;
}

/** Registers `site`, and returns the statement that reports its read. An array that the kernel never writes cannot race. */
function formatWeakRead(code: LaneCode, site: AccessSite, source: MemoryOperand): string {
  if (source.isShared === 'true') return formatQueuedRead(code, site, source);
  const readOnlySegment = code.hoistExpression(
    `${hoistReceiver(code).instrumentation}.readOnlySegments[${site.index}]`,
  );
  return `if (${source.segment} !== ${readOnlySegment}) ${formatRecordCall(code, 'recordWeakLoad', site, source)};`;
}

/** Reports a load from `source`. Returns the memory to read, which for a strong load may hold a stale value. */
export function instrumentLoad(
  operands: Operands,
  source: MemoryOperand,
  elementBytes: number,
): MemoryOperand {
  const { code, instruction } = operands;
  if (source.segment === undefined || isAbortFlagLoad(instruction)) return source;
  const site = createAccessSite(instruction, code.sites, source.bytes, elementBytes);
  if (site.isStrong) code.markPoll();
  if (!code.sites) return source;
  if (!site.isStrong) {
    const condition = code.sites.flow?.findSelectCondition(instruction);
    const test = condition
      ? `if (${condition.selectsWhenTrue ? '' : '!'}${toBits(code, code.readValue(condition.predicate))[0]}) `
      : '';
    for (const part of listCheckedParts(operands, source, elementBytes)) {
      const partSite = { ...site, index: code.sites.accesses.length, bytes: part.bytes };
      code.emitStatement(test + formatWeakRead(code, partSite, part));
    }
    return source;
  }
  const isStale = code.evaluateExpression(formatRecordCall(code, 'recordStrongLoad', site, source));
  return selectStaleValue(code, isStale, source);
}

/** Returns `STALE_VALUE` where the boolean `isStale` holds, and otherwise `source`. */
function selectStaleValue(code: LaneCode, isStale: string, source: MemoryOperand): MemoryOperand {
  const view = code.defineValue(`${isStale} ? STALE_VALUE : ${source.view}`);
  return { ...source, view, offset: code.defineValue(`${isStale} ? 0 : ${source.offset}`) };
}

/** Tells the watchdog that memory has changed, if the JavaScript `condition` holds. */
function emitChangeFlag(
  code: LaneCode,
  { segment = `${LOCAL_WINDOW}` }: MemoryOperand,
  condition: string,
): void {
  const localTest = code.layout.comparesLocals ? ` && ${segment} !== ${LOCAL_WINDOW}` : '';
  code.emitStatement(`if (${condition}${localTest}) memory.hasChanged = true;`);
}

/** Reports a write to `target`. `emitWrite` generates the store itself, or the store that ends an atomic. */
export function instrumentWrite(
  operands: Operands,
  target: MemoryOperand,
  elementBytes: number,
  emitWrite: () => void,
): void {
  const { code, instruction } = operands;
  const site = createAccessSite(instruction, code.sites, target.bytes, elementBytes);
  if (site.kind === 'update' && site.returnsValue) code.markPoll();
  if (!site.isStrong && !code.sites) {
    emitChangeFlag(code, target, 'true');
    return emitWrite();
  }

  const getter = `${target.view}.getInt${8 * Math.min(target.bytes, WORD_BYTES)}`;
  const words = Array.from(
    { length: Math.ceil(target.bytes / WORD_BYTES) },
    (_, word) => `${getter}(${target.offset} + ${word * WORD_BYTES}, true)`,
  );
  const oldWords = words.map((word) => code.evaluateExpression(word));
  emitWrite();
  const changedWords = code.evaluateExpression(
    words.map((word, index) => `(${word} === ${oldWords[index]} ? 0 : ${1 << index})`).join(' | '),
  );
  emitChangeFlag(code, target, `${changedWords} !== 0`);
  if (site.isStrong) code.emitStatement(`if (${changedWords} !== 0) warp.hasWrittenFlag = true;`);
  if (code.sites === undefined || target.segment === undefined) return;
  const call = site.isStrong
    ? formatRecordCall(
        code,
        'recordStrongWrite',
        site,
        target,
        changedWords,
        oldWords[0],
        oldWords[1] ?? '0',
        words[0],
      )
    : formatRecordCall(code, 'recordWeakStore', site, target, changedWords);
  code.emitStatement(`${call};`);
}

/** Reports an atomic on `target` that changes no value. Returns the memory to read, and a boolean: whether that is stale. */
export function instrumentIdentityUpdate(
  { code, instruction }: Operands,
  target: MemoryOperand,
): { source: MemoryOperand; isStale: string } {
  const site = createAccessSite(instruction, code.sites, target.bytes, target.bytes);
  const isStale = code.evaluateExpression(formatRecordCall(code, 'tryReadStaleValue', site, target));
  return { source: selectStaleValue(code, isStale, target), isStale };
}

/** Reports the commit of a group of asynchronous copies, and then a wait that leaves `pendingGroupCount` in flight. */
export function instrumentAsyncGroup(
  code: LaneCode,
  commits: boolean,
  pendingGroupCount: number | undefined,
): void {
  if (!code.sites) return;
  const { instrumentation, thread } = hoistReceiver(code);
  emitQueueFlush(code);
  if (commits) code.emitStatement(`${instrumentation}.commitAsyncCopies(${thread});`);
  if (pendingGroupCount !== undefined)
    code.emitStatement(`${instrumentation}.waitForAsyncCopies(${thread}, ${pendingGroupCount});`);
}

export function instrumentFence({ code, instruction }: Operands): void {
  if (!code.sites) return;
  const index = code.sites.fences.push(createFenceSite(instruction)) - 1;
  const { instrumentation, thread } = hoistReceiver(code);
  emitQueueFlush(code);
  code.emitStatement(`${instrumentation}.order.executeFence(${thread}, sites.fences[${index}]);`);
}
