// Shows the progress of a long launch on a terminal.
import type { Launch } from './machine/launch.js';

const UPDATE_MS = 1000;
const SILENT_UPDATES = 1;

/** Writes `text` and returns the cursor to the start of the line, so that the program's own output replaces it. */
export function replaceStatusLine(text: string): void {
  const { stderr } = process;
  if (stderr.isTTY) stderr.write(`\r\x1b[K${text.slice(0, (stderr.columns || Infinity) - 1)}\r`);
}

/** Starts the display for `launch` if stderr is a terminal, and returns the function that stops it. */
export function showProgress(entry: string, launch: Launch): (() => void) | undefined {
  if (!process.stderr.isTTY) return undefined;
  const start = performance.now();
  let updates = 0;
  const timer = setInterval(() => {
    if (++updates <= SILENT_UPDATES) return;
    const seconds = Math.round((performance.now() - start) / 1000);
    const [done, blocks, barriers] = [
      launch.finishedBlockCount,
      launch.blockCount,
      launch.passedBarrierCount,
    ].map((count) => count.toLocaleString('en-US'));
    const line = `warpstep: ${seconds} s, ${done} of ${blocks} blocks done, ${barriers} block barriers passed, in ${entry.replace(/^warpstep_/, '')}`;
    replaceStatusLine(line);
  }, UPDATE_MS).unref();
  return () => {
    clearInterval(timer);
    if (updates > SILENT_UPDATES) replaceStatusLine('');
  };
}
