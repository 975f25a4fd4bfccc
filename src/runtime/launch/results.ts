// Reads what a launch has written to its result buffer: its result, its log and its status record.
import { format } from 'node:util';
import { CONTROL_BUFFER, RESULT_BUFFER, SLOT_BYTES } from '../../abi/launch-buffers.js';
import type { Layout, Manifest } from '../../abi/manifest.js';
import type { ScalarType } from '../../abi/scalars.js';
import type { LaunchBuffers } from './launch-buffers.js';

const READERS: Record<ScalarType, (view: DataView, offset: number) => unknown> = {
  bool: (view, offset) => view.getUint32(offset, true) !== 0,
  i32: (view, offset) => view.getInt32(offset, true),
  u32: (view, offset) => view.getUint32(offset, true),
  i64: (view, offset) => view.getBigInt64(offset, true),
  u64: (view, offset) => view.getBigUint64(offset, true),
  f32: (view, offset) => view.getFloat32(offset, true),
  f64: (view, offset) => view.getFloat64(offset, true),
};

/** Rebuilds the value that `layout` describes from the slots that start at `slotsOffset` in `view`. */
export function decodeValue(layout: Layout, view: DataView, slotsOffset: number): unknown {
  const decodePart = (part: Layout): unknown => decodeValue(part, view, slotsOffset);
  switch (layout.kind) {
    case 'constant':
      return layout.value;
    case 'slot': {
      const value = READERS[layout.type](view, slotsOffset + layout.slot * SLOT_BYTES);
      return layout.asNumber ? Number(value) : value;
    }
    case 'choice':
      return decodePart(decodePart(layout.test) ? layout.whenTrue : layout.whenFalse);
    case 'fixed':
      return (decodePart(layout.number) as number).toFixed(layout.digits);
    case 'object':
      return Object.fromEntries(layout.fields.map(([name, field]) => [name, decodePart(field)]));
    default: {
      const items = layout.items.map(decodePart);
      return layout.kind === 'text' ? items.map(String).join('') : items;
    }
  }
}

export function readResult({ results }: Manifest, { chunk: { view }, resultOffset }: LaunchBuffers): unknown {
  const kind = view.getUint32(resultOffset + RESULT_BUFFER.resultKind, true);
  return kind === 0 ? undefined : decodeValue(results[kind - 1], view, resultOffset + RESULT_BUFFER.result);
}

export function hasReportedFailure({ chunk, resultOffset }: LaunchBuffers): boolean {
  return chunk.view.getUint32(resultOffset + RESULT_BUFFER.failed, true) !== 0;
}

export function getStatusRecordBytes({ controlBytes, scratchBytes }: Manifest): number {
  return controlBytes - scratchBytes;
}

/** Returns the offset in the result buffer of the host's copy of the status record. */
export function getStatusRecordOffset(manifest: Manifest): number {
  return (manifest.log?.offset ?? manifest.reportBytes) - getStatusRecordBytes(manifest);
}

/** Returns the host's copy of the status record, which has the layout of `CONTROL_BUFFER`. */
export function viewStatusRecord(manifest: Manifest, { chunk, resultOffset }: LaunchBuffers): DataView {
  return new DataView(
    chunk.view.buffer,
    resultOffset + getStatusRecordOffset(manifest),
    getStatusRecordBytes(manifest),
  );
}

export function printLog(manifest: Manifest, buffers: LaunchBuffers): void {
  const { name, log } = manifest;
  if (!log) return;
  const { view } = buffers.chunk;
  const lineCount = Number(
    viewStatusRecord(manifest, buffers).getBigUint64(CONTROL_BUFFER.loggedLines, true),
  );
  for (let line = 0; line < Math.min(lineCount, log.capacity); line++) {
    const start = buffers.resultOffset + log.offset + line * log.lineBytes;
    const kind = view.getUint32(start, true);
    if (kind === 0) continue;
    const items = decodeValue(log.formats[kind - 1], view, start + SLOT_BYTES) as unknown[];
    // The empty first argument keeps a message that contains %s from being treated as a format.
    console.log('%s', format('', ...items).slice(1));
  }
  if (lineCount > log.capacity)
    console.error(
      `warpstep: kernel ${name} logged ${lineCount} lines; ${lineCount - log.capacity} were dropped.`,
    );
}
