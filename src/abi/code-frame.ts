// Computes the source position and the code frame that an error shows.
import { createRequire } from 'node:module';
import type * as CodeFrame from '@babel/code-frame';
import type { SourcePosition } from './device-function.js';

/** Code frames are clipped to this width, since generated and minified code can have lines of any length. */
const MAX_COLUMNS = 160;

export function getSourcePosition(file: string, text: string, offset: number): SourcePosition {
  const lines = text.slice(0, offset).split(/\r\n|[\n\r\u2028\u2029]/);
  return { file, line: lines.length, column: lines.at(-1)!.length + 1 };
}

export function formatCodeFrame(text: string, { line, column }: Omit<SourcePosition, 'file'>): string {
  const from = column > MAX_COLUMNS ? column - MAX_COLUMNS / 2 : 0;
  const clipped = text.replaceAll(/.+/g, (sourceLine) => {
    const [before, after] = [from > 0, sourceLine.length > from + MAX_COLUMNS].map((isClipped) =>
      isClipped ? '…' : '',
    );
    return before + sourceLine.slice(from + before.length, from + MAX_COLUMNS) + after;
  });
  // Loaded on first use, since it would add to the start-up time of every program.
  const { codeFrameColumns } = createRequire(import.meta.url)('@babel/code-frame') as typeof CodeFrame;
  return codeFrameColumns(
    clipped,
    { start: { line, column: column - 1 - from } },
    { linesAbove: 1, linesBelow: 1 },
  );
}
