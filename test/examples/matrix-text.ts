// The text of small Matrix Market files.

/** `entries` are whole lines, such as `'2 1'` for a pattern or `'2 1 -0.5'` for reals. */
export function formatSquareMatrix(field: string, symmetry: string, rows: number, entries: string[]) {
  const header = `%%MatrixMarket matrix coordinate ${field} ${symmetry}\n${rows} ${rows} ${entries.length}`;
  return [header, ...entries].join('\n');
}

export function formatGraph(symmetry: string, vertices: number, edges: string[]) {
  return formatSquareMatrix('pattern', symmetry, vertices, edges);
}
