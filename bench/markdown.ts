// Formats rows of results as a Markdown table.
import type { Cell, Row } from './report.js';

const NUMBER = new Intl.NumberFormat('en-US', {
  minimumSignificantDigits: 3,
  maximumSignificantDigits: 3,
});

function formatNumber(value: number): string {
  const isCountOrLarge = Number.isInteger(value) || value >= 1000;
  return isCountOrLarge ? Math.round(value).toLocaleString('en-US') : NUMBER.format(value);
}

function formatCell(cell: Cell | undefined): string {
  if (cell === undefined) return '-';
  if (typeof cell === 'string') return cell;
  if (typeof cell === 'number') return formatNumber(cell);
  return `${formatNumber(cell.time)} (${cell.ratio.toFixed(2)}x)`;
}

export function formatMarkdownTable(rows: readonly Row[]): string {
  const columns = [...new Set(rows.flatMap((row) => Object.keys(row)))];
  const body = rows.map((row) => columns.map((column) => formatCell(row[column])));
  const widths = columns.map((column, i) => Math.max(column.length, ...body.map((cells) => cells[i].length)));
  const rule = widths.map((width) => '-'.repeat(width));
  const lines = [columns, rule, ...body].map(
    (cells) => `| ${cells.map((cell, i) => cell.padEnd(widths[i])).join(' | ')} |`,
  );
  return `${lines.join('\n')}\n`;
}
