// A finished trace, and its output formats.
import { closeSync, openSync, readSync, writeFileSync } from 'node:fs';
import { extname } from 'node:path';
import { generateChromeTrace } from './chrome.js';
import { generateHtmlPage } from './html.js';
import type { LaunchTrace } from './model.js';
import { formatCount } from './formatting.js';

const HEADER_BYTES = 1024;
const TRACE_SIGNATURES = ['<title>Warpstep trace</title>', '{"displayTimeUnit":"ns","otherData":{"losses":'];

const WRITERS: Partial<Record<string, (trace: Trace) => Iterable<string>>> = {
  '.html': generateHtmlPage,
  '.json': generateChromeTrace,
};

/** Returns the writer for the format that the extension of `file` names. */
export function getTraceWriter(file: string): (trace: Trace) => Iterable<string> {
  const writer = WRITERS[extname(file)];
  if (!writer) throw new RangeError(`The name of a trace must end in .html or .json, and ${file} does not.`);
  return writer;
}

/** Whether `file` holds a trace that Warpstep wrote, in either format. Only its beginning is read. */
export function isTraceFile(file: string): boolean {
  const header = Buffer.alloc(HEADER_BYTES);
  const descriptor = openSync(file, 'r');
  try {
    readSync(descriptor, header);
  } finally {
    closeSync(descriptor);
  }
  return TRACE_SIGNATURES.some((signature) => header.includes(signature));
}

function describeLosses({ number, kernel, droppedRecords, droppedBlocks, blocks }: LaunchTrace): string[] {
  const losses = [
    droppedRecords > 0 && `the last ${formatCount(droppedRecords, 'record')} of warps whose buffer was full`,
    droppedBlocks > 0 &&
      `the last ${formatCount(droppedBlocks, 'block')} of ${blocks.toLocaleString('en-US')}`,
  ].filter(Boolean);
  if (losses.length === 0) return [];
  return [`Launch ${number} (${kernel}) dropped ${losses.join(', and ')}. Raise records to keep more.`];
}

export class Trace {
  readonly launches: readonly LaunchTrace[];
  /** The number of launches that were beyond the limit or had not finished. */
  readonly droppedLaunches: number;

  /** @internal */
  constructor(launches: readonly LaunchTrace[], droppedLaunches: number) {
    this.launches = launches;
    this.droppedLaunches = droppedLaunches;
  }

  /** A sentence for each kind of dropped data. It is empty if the trace is complete. */
  get losses(): string[] {
    const losses = this.launches.flatMap(describeLosses);
    if (this.droppedLaunches === 0) return losses;
    const launches = formatCount(this.droppedLaunches, 'launch was', 'launches were');
    return [...losses, `${launches} dropped, being beyond the limit on launches or unfinished.`];
  }

  /**
   * Returns a self-contained HTML page. It includes the source of the traced kernels' files.
   * @example writeFileSync('run.html', run.toHtml());
   */
  toHtml(): string {
    return [...generateHtmlPage(this)].join('');
  }

  /**
   * Returns the trace as JSON in the Chrome trace event format, which Perfetto opens.
   * @example const { traceEvents } = JSON.parse(run.toChromeTrace());
   */
  toChromeTrace(): string {
    return [...generateChromeTrace(this)].join('');
  }

  /**
   * Writes the page if `file` ends in `.html`, and Chrome trace events if it ends in `.json`.
   * @example run.save('run.json');
   */
  save(file: string): void {
    const chunks = getTraceWriter(file)(this);
    const descriptor = openSync(file, 'w');
    try {
      for (const chunk of chunks) writeFileSync(descriptor, chunk);
    } finally {
      closeSync(descriptor);
    }
  }
}
